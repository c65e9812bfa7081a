"""Run a command, check that it did its job, and take its time and memory."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

STDOUT, STDERR = "stdout", "stderr"
_COMPILING = b"Compiling for this machine"


@dataclass(frozen=True)
class Command:
    tool: str  # what --only and --skip know it by
    label: str
    arguments: Sequence[str | Path]  # run in an empty folder
    output: str = STDOUT  # a pattern for the files there that hold its result
    environment: Mapping[str, str] = field(default_factory=dict)
    warm_up: bool = False  # a run that compiled kernels, which outlast it, does not count
    times_itself: bool = False  # prints the seconds that count, because setting up takes longer than they do

    @property
    def installed(self) -> bool:
        return shutil.which(self.arguments[0]) is not None


@dataclass(frozen=True)
class Comparison:
    title: str
    commands: Sequence[Command]  # times are given as ratios to the first one's
    inputs: Sequence[Path] = ()


@dataclass(frozen=True)
class Measurement:
    seconds: float  # the median
    fastest: float
    slowest: float
    peak_bytes: int
    cpu_seconds: float = 0


class CommandError(Exception):
    pass


def measure(command: Command, runs: int, scratch: Path) -> Measurement:
    seconds, peaks, cpu = zip(*(_run(command, scratch, command.warm_up) for _ in range(runs)), strict=True)
    return Measurement(statistics.median(seconds), min(seconds), max(seconds), max(peaks), statistics.median(cpu))


def warm_page_cache(path: Path) -> None:
    for file in filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]:
        with file.open("rb") as source, Path(os.devnull).open("wb") as sink:
            shutil.copyfileobj(source, sink, 1 << 20)


def _run(command: Command, scratch: Path, may_repeat: bool) -> tuple[float, int, float]:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        began = time.perf_counter()
        status = _execute(command, folder)
        seconds = time.perf_counter() - began
        if status:
            last_words = (folder / STDERR).read_text(errors="replace").strip().rpartition("\n")[2]
            raise CommandError(f"exit status {status}: {last_words}")
        if not any(path.stat().st_size for path in folder.glob(command.output)):
            raise CommandError(f"wrote nothing to {command.output}")
        if may_repeat and _COMPILING in (folder / STDERR).read_bytes():
            return _run(command, scratch, may_repeat=False)
        if command.times_itself:
            seconds = float((folder / STDOUT).read_text())
        kilobytes, user, system = (folder / "usage").read_text().split()
        return seconds, int(kilobytes) * 1024, float(user) + float(system)


def _execute(command: Command, folder: Path) -> int:
    environment = {**os.environ, **command.environment}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    # A child of this process would inherit its peak memory; a child of GNU time starts from nearly nothing.
    arguments = ["time", "--format=%M %U %S", "--output=usage", *command.arguments]
    with (folder / STDOUT).open("wb") as stdout, (folder / STDERR).open("wb") as stderr:
        return subprocess.call(arguments, cwd=folder, env=environment, stdout=stdout, stderr=stderr)
