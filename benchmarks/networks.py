"""Print the seconds that one of the Pisa networks takes on a bin of rows, on every core, at best of three.

python benchmarks/networks.py (redshank | pytorch) (mlp | rnn | cnn) PRESET

Redshank's time includes encoding. PyTorch runs the same shape in its stock layers, at its best batch size.
"""

import os
import sys
import timeit
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from redshank.features.pisa import PISA_FEATURES
from redshank.learn import presets
from redshank.pipeline.training import train_model
from redshank.schema.dataset import Dataset

_ROWS, _TRAINING_ROWS, _INPUTS = 65_000, 1200, len(PISA_FEATURES)
_CLASSES = {"pisa-binary": 2, "pisa-multiclass": 12}


class _LastStep(nn.Module):
    def __init__(self, units: int, layers: int) -> None:
        super().__init__()
        self.cells = nn.RNN(1, units, layers, batch_first=True)

    def forward(self, rows: Tensor) -> Tensor:
        steps: Tensor = self.cells(rows[:, :, None])[0]
        return steps[:, -1]


def _stock_network(detector: str, preset: str) -> nn.Module:
    shape: Any = getattr(presets, detector.upper())[preset]
    units = shape["units"]
    body: list[nn.Module] = []
    if detector == "rnn":
        body.append(_LastStep(units, shape["layers"]))
    elif detector == "mlp":
        for widths in pairwise([_INPUTS, *[units] * shape["layers"]]):
            body += nn.Linear(*widths), nn.ReLU()
    else:
        body.append(nn.Unflatten(1, (1, _INPUTS)))
        for filters in pairwise([1, shape["filters"], shape["later_filters"]]):
            body += nn.Conv1d(*filters, shape["kernel_size"], padding="same"), nn.ReLU()
        body += nn.MaxPool1d(2), nn.Flatten(), nn.Linear(_INPUTS // 2 * shape["later_filters"], units), nn.ReLU()
    return nn.Sequential(*body, nn.Linear(units, _CLASSES[preset]), nn.Softmax(1)).eval()


@torch.inference_mode()
def _in_batches(network: nn.Module, rows: Tensor, size: int) -> Tensor:
    return torch.cat([network(part) for part in rows.split(size)])


def scorings(tool: str, detector: str, preset: str) -> list[Callable[[], object]]:
    rows = np.random.default_rng(0).exponential(size=(_ROWS, _INPUTS))
    if tool == "pytorch":
        network, tensor = _stock_network(detector, preset), torch.tensor(rows, dtype=torch.float32)
        return [partial(_in_batches, network, tensor, size) for size in (256, 1024, 8192)]
    frame = pl.DataFrame(rows, list(PISA_FEATURES), orient="row")
    labels = pl.Series(np.arange(_TRAINING_ROWS) % _CLASSES[preset]).cast(pl.String)
    dataset = Dataset("random rows", "", frame[:_TRAINING_ROWS], labels, "0")
    return [partial(train_model(dataset, detector, settings={"preset": preset}).score, frame)]


if __name__ == "__main__":
    print(min(min(timeit.repeat(scoring, number=1, repeat=3)) for scoring in scorings(*sys.argv[1:])))
