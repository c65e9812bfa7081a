"""The Pisa talk's real-time task: bins of 65,000 flows, from packets to verdicts, and its networks by themselves."""

import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from .. import inputs, tools
from ..measure import Command, Comparison

_PROGRAM = Path(__file__).parents[1] / "networks.py"
_LABELS = {"redshank": "ONNX Runtime, as `score` runs it", "pytorch": "PyTorch's own layers"}
_ANY_LABELS = "victim,port,label\n*,22,ssh\n*,445,smb\n"  # what a network has learnt does not change its speed


def comparisons(folder: Path) -> Iterator[Comparison]:
    if not find_spec("torch"):
        print("Skipping pisa: training its networks needs the extra `deep`.", file=sys.stderr)
        return
    capture, one = inputs.bins(folder, 10), inputs.bins(folder, 1)
    models = {name: _trained(folder, name, one) for name in ("cnn", "rnn", "mlp")}
    for title, path in (("10 bins (divide by 10)", capture), ("one bin, start-up included", one)):
        commands = [
            tools.redshank(f"`redshank score`, {name}", "score", model, path, "-o", "s.parquet", output="s.parquet")
            for name, model in models.items()
        ]
        yield Comparison(f"Pisa: from packets to verdicts, 65,000 flows a bin, {title}", commands, [path])
    for name in models:
        for preset in ("pisa-binary", "pisa-multiclass"):
            commands = [
                Command(tool, label, [sys.executable, _PROGRAM, tool, name, preset], times_itself=True)
                for tool, label in _LABELS.items()
            ]
            yield Comparison(f"`{name}`, {preset}: the network alone, on 65,000 rows", commands)


def _trained(folder: Path, detector: str, capture: Path) -> Path:
    model, labels = folder / f"pisa-{detector}.model", folder / "pisa-labels.csv"
    labels.write_text(_ANY_LABELS)
    settings = ["--set", "preset=pisa-binary", "--set", "max_rows=2000"]
    arguments = ["train", capture, "--labels", labels, "--detector", detector, *settings, "-o", model]
    subprocess.run([sys.executable, "-m", "redshank", *map(str, arguments)], check=True, capture_output=True)
    return model
