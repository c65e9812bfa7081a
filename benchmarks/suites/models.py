"""`model.score(frame)` beside scikit-learn, each on every core, with the very same fitted model."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ..measure import Command, Comparison

_PROGRAM = Path(__file__).parents[1] / "scoring.py"
_LABELS = {"redshank": "Redshank, encoding included", "scikit-learn": "scikit-learn, on rows already encoded"}


def comparisons(folder: Path) -> Iterator[Comparison]:
    table = Path(os.environ.get("REDSHANK_DATA", folder), "tables/nsl-kdd/KDDTrain+.txt.gz").resolve()
    if not table.exists():
        print(f"Skipping the models: {table} is missing. REDSHANK_DATA names the data folder.", file=sys.stderr)
        return
    for detector in ("isolation-forest", "random-forest", "ocsvm", "auto"):
        tools = ["redshank"] if detector == "auto" else list(_LABELS)
        commands = [
            Command(tool, _LABELS[tool], [sys.executable, _PROGRAM, tool, detector, table], times_itself=True)
            for tool in tools
        ]
        yield Comparison(f"`{detector}`: scoring the rows of KDDTrain+ in memory, after fitting", commands, [table])
