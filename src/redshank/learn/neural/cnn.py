"""A convolutional network along the inputs of a row."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from redshank.learn.contract import Training
from redshank.learn.neural.classifier import TRAINING_DEFAULTS, Body, NeuralClassifier, Settings
from redshank.learn.presets import CNN, Preset, Presets
from redshank.learn.settings import Units

_SHAPE = {"layers": 2, "filters": 16, "later_filters": 16, "kernel_size": 3, "dense_layers": 1, "units": 64}


@dataclass(kw_only=True, repr=False, eq=False)
class Cnn(NeuralClassifier):
    """ReLU convolutions with stride 1 and "same" padding, one max-pooling of 2, and dense layers."""

    presets: ClassVar[Presets] = {"none": TRAINING_DEFAULTS | _SHAPE | {"epochs": 6}, **CNN}

    preset: Preset = "none"
    filters: Units | None = None  # of the first layer
    later_filters: Units | None = None
    kernel_size: Annotated[int, Field(ge=1, le=32)] | None = None

    def body(self, inputs: int, settings: Settings, training: Training) -> Body:
        filters = [settings["filters"], *[settings["later_filters"]] * (settings["layers"] - 1)]
        return Convolutions(filters, settings["kernel_size"]), max(inputs // 2, 1) * filters[-1]


class Convolutions(nn.Module):
    """Each is one matrix product on (rows, places, channels), which trains and scores faster than `Conv1d`."""

    def __init__(self, filters: list[int], size: int) -> None:
        super().__init__()
        self.size = size
        self.layers = nn.ModuleList(nn.Linear(size * taken, given) for taken, given in pairwise([1, *filters]))

    def forward(self, rows: Tensor) -> Tensor:
        count, places = map(int, rows.shape)
        values, pairs = rows[:, :, None], max(places // 2, 1)
        *early, last = self.layers
        for layer in early:
            values = layer(self._patches(values, places)).relu().reshape(count, places, -1)
        # Pooling drops an odd last place. It comes before the ReLU, which then has half as much to do.
        sums = last(self._patches(values, 2 * pairs)).reshape(count * pairs, -1)
        return torch.maximum(*sums.chunk(2, 1)).relu().reshape(count, -1)

    def _patches(self, values: Tensor, places: int) -> Tensor:
        """A line for each of the first places of each row, with all that the kernel covers there."""
        count, _, channels = map(int, values.shape)
        before, after = (values.new_zeros(count, length, channels) for length in (self.size, self.size))
        padded, first = torch.cat([before, values, after], 1), self.size - (self.size - 1) // 2
        shifted = [padded[:, start : start + places] for start in range(first, first + self.size)]
        return torch.cat(shifted, 2).reshape(count * places, -1)
