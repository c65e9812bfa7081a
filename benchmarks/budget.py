"""Does the budget of false incidents hold, and does memory stay level? `python -m benchmarks.budget`."""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.measure import STDERR, Command, CommandError, Measurement, measure
from redshank.lab.simulator import site_day

EARLY_DAYS = 2
MOST_TITLES = 30


class Trial(NamedTuple):
    hosts: int
    days: int
    flows: int
    titles: list[str]  # all false, as the days hold no attack
    early: Measurement  # of the first `EARLY_DAYS` alone
    whole: Measurement


def kept_days(folder: Path, seed: int, hosts: int, days: int) -> list[Path]:
    """A flow file for each day, written once and kept. Delete them after changing the simulator."""
    paths = [folder / f"site-{hosts}-seed-{seed}" / f"day-{number:02}.parquet" for number in range(days)]
    for number, path in enumerate(paths):
        if not path.exists():
            print(f"Writing {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            site_day(seed, hosts, number).write_flows(path)
    return paths


def analyze(days: Sequence[Path], per_week: float, only: str) -> tuple[list[str], Measurement]:
    with tempfile.TemporaryDirectory() as name:
        settings, incidents = Path(name, "settings.toml"), Path(name, "incidents.jsonl")
        settings.write_text(f"[baseline]\nincidents_per_week = {per_week}\n")
        options: list[str | Path] = ["--only", only, "--config", settings, "--format", "json", "-o", incidents]
        command = Command("redshank", "analyze", [sys.executable, "-m", "redshank", "analyze", *days, *options], STDERR)
        measurement = measure(command, 1, Path(name))
        return [json.loads(line)["title"] for line in incidents.read_text().splitlines()], measurement


def run(hosts: int, days: Sequence[Path], per_week: float, only: str) -> Trial:
    analyze(days[:1], per_week, only)  # compiling kernels would count as time and memory
    early = analyze(days[:EARLY_DAYS], per_week, only)[1]
    titles, whole = analyze(days, per_week, only)
    flows = pl.scan_parquet(list(days), glob=False).select(pl.len()).collect().item()
    return Trial(hosts, len(days), flows, titles, early, whole)


def describe(trial: Trial, per_week: float) -> str:
    rate, early, whole = 7 * len(trial.titles) / trial.days, trial.early.peak_bytes, trial.whole.peak_bytes
    lines = [
        f"{trial.hosts:,} hosts, {trial.days} days: {trial.flows:,} flows in {trial.whole.seconds:.1f} s",
        f"  Incidents a week: {rate:.1f}, against a budget of {per_week:g} ({rate / per_week:.1f}x)",
        f"  Peak memory: {early / 1e6:,.0f} MB for {min(EARLY_DAYS, trial.days)} days, "
        f"{whole / 1e6:,.0f} MB for {trial.days} ({whole / early:.2f}x)",
        *(f"  false: {title}" for title in trial.titles[:MOST_TITLES]),
    ]
    if len(trial.titles) > MOST_TITLES:
        lines.append(f"  and {len(trial.titles) - MOST_TITLES:,} more")
    return "\n".join(lines)


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.budget", description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[5, 200, 2000], metavar="N", help="sizes of site")
    parser.add_argument("--days", type=int, default=7, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    parser.add_argument("--per-week", type=float, default=2, metavar="N", help="the budget (default: %(default)s)")
    parser.add_argument("--only", default="baseline", metavar="GROUPS", help="detectors to run (default: %(default)s)")
    parser.add_argument("--dir", type=Path, default="build/bench", help="where inputs are kept (default: %(default)s)")
    options = parser.parse_args(arguments)
    if min(options.hosts) < 2 or options.days < 1 or options.seed < 0 or not options.per_week > 0:
        parser.error("give at least two hosts and one day, a budget above zero, and no seed below zero")
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(arguments)
    for hosts in options.hosts:
        days = kept_days(options.dir.resolve(), options.seed, hosts, options.days)
        try:
            print(describe(run(hosts, days, options.per_week, options.only), options.per_week), flush=True)
        except CommandError as error:
            print(f"redshank analyze failed on {hosts:,} hosts, {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
