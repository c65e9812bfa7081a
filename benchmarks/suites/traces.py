"""Scoring system calls that are in memory."""

import sys
from collections.abc import Iterator
from pathlib import Path

from ..measure import Command, Comparison

_PROGRAM = Path(__file__).parents[1] / "trace_scoring.py"


def comparisons(_folder: Path) -> Iterator[Comparison]:
    commands = [
        Command("redshank", f"`{detector}`", [sys.executable, _PROGRAM, detector], times_itself=True)
        for detector in ("stide", "auto")
    ]
    yield Comparison("`model.score(calls)` on 10 million named system calls, in 10,000 traces", commands)
