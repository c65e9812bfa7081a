"""What a user waits for before any real work is done."""

from collections.abc import Iterator
from pathlib import Path

from .. import inputs, tools
from ..measure import Comparison


def comparisons(folder: Path) -> Iterator[Comparison]:
    capture = inputs.office(folder)
    analyze = ("analyze", capture, "--format", "json")
    commands = [
        tools.redshank("`redshank --help`", "--help"),
        tools.redshank("`redshank analyze`, the demo's capture", *analyze),
        # A relative path lies in the run's own empty folder.
        tools.redshank("The same on a first run, which compiles", *analyze, REDSHANK_CACHE_DIR="cache"),
    ]
    yield Comparison("Start-up", commands, [capture])
