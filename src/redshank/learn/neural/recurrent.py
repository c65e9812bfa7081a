"""What the recurrent classifiers share."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from redshank.learn.contract import Training
from redshank.learn.history import MOST_EARLIER
from redshank.learn.neural.classifier import TRAINING_DEFAULTS, Body, NeuralClassifier, Settings
from redshank.learn.presets import Presets

_SHAPE = {"layers": 1, "units": 64, "dense_layers": 1, "steps": 2, "history": 7}


@dataclass(kw_only=True, repr=False, eq=False)
class Recurrent(NeuralClassifier):
    """Where the rows have hosts and times, a step is one flow of a host. Elsewhere it is one part of the row."""

    presets: ClassVar[Presets] = {"none": TRAINING_DEFAULTS | _SHAPE}
    cell: ClassVar[type[nn.RNN | nn.LSTM | nn.GRU]]

    steps: Annotated[int, Field(ge=1, le=256)] | None = None  # the most parts that a lone row is cut into
    history: Annotated[int, Field(ge=0, le=MOST_EARLIER)] | None = None  # earlier flows of the host to read

    def body(self, inputs: int, settings: Settings, training: Training) -> Body:
        steps = training.windows.places.shape[1] if training.windows else settings["steps"]
        cells = self.cell(-(-inputs // steps), settings["units"], settings["layers"], batch_first=True)
        return LastState(cells), settings["units"]


class LastState(nn.Module):
    def __init__(self, cells: nn.RNNBase) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, rows: Tensor) -> Tensor:
        count, width = map(int, rows.shape)
        if spare := -width % self.cells.input_size:
            rows = torch.cat([rows.new_zeros(count, spare), rows], 1)
        states: Tensor = self.cells(rows.reshape(count, -1, self.cells.input_size))[0]
        return states[:, -1]
