"""Evolving a rule, against SciPy's differential evolution on the same fitness."""

import sys
from collections.abc import Iterator
from pathlib import Path

from ..measure import Command, Comparison

_PROGRAM = Path(__file__).parents[1] / "evolution.py"
_LABELS = {
    "redshank": "`de-rules`",
    "scipy": "SciPy, with the fitness in NumPy",
    "scipy-vectorised": "SciPy, a population to a call",
}


def comparisons(_folder: Path) -> Iterator[Comparison]:
    commands = [
        Command(way.split("-")[0], label, [sys.executable, _PROGRAM, way], times_itself=True)
        for way, label in _LABELS.items()
    ]
    yield Comparison("One rule by DE/rand/1/bin: 100 members, 200 generations, 25,192 rows of 41 columns", commands)
