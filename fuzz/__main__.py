"""Runs the engine with bounds checks on, and reports what it did."""

import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import click

from fuzz import TARGETS


@click.command()
@click.argument("target", type=click.Choice(TARGETS))
@click.argument("replay", nargs=-1, type=click.Path(exists=True, dir_okay=False))
@click.option("--minutes", default=10.0, show_default=True, help="Of fuzzing, after the seeds have been run.")
@click.option("--folder", default="build/fuzz", show_default=True, type=click.Path(path_type=Path))
def main(target: str, replay: tuple[str, ...], minutes: float, folder: Path) -> None:
    """Fuzz a parser, or run it on the files in REPLAY. Exits with 1 if anything was found."""
    home = folder / target
    for part in ("corpus", "findings"):
        (home / part).mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "REDSHANK_CACHE_DIR": str(folder / "kernels")}
    engine = [sys.executable, "-m", "fuzz.engine", target, str(home)]
    if replay:
        sys.exit(subprocess.run([*engine, "0", *replay], env=environment).returncode)
    start, log = time.time(), home / "log"
    with log.open("w") as stream:
        subprocess.run([*engine, str(round(minutes * 60))], env=environment, stderr=stream)
    executions = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    if not executions:
        raise click.ClickException(f"the engine stopped without a count; see {log}")
    found = sorted(path for path in (home / "findings").iterdir() if path.stat().st_mtime >= start and not path.suffix)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    times = f"{time.time() - start:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU)"
    print(f"{target}: {int(executions[-1]):,} inputs in {times}, {len(found)} findings", *found, sep="\n")
    sys.exit(bool(found))


main()
