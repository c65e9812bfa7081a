"""An autoencoder of benign rows, joined with a recurrent classifier."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from redshank.learn.contract import Training
from redshank.learn.neural.autoencoder import Rebuilder
from redshank.learn.neural.detector import Pretrained
from redshank.learn.neural.loop import train
from redshank.learn.settings import Layers, Units

_USUAL_SHARE = 0.95  # of benign rows, whose errors count as no evidence either way


class Ensemble(nn.Module):
    def __init__(self, rebuilder: Rebuilder, recurrent: nn.GRU, classes: int, weight: float, usual: float) -> None:
        super().__init__()
        self.rebuilder, self.recurrent = rebuilder, recurrent
        self.output = nn.Linear(recurrent.hidden_size, classes)
        self.votes, self.usual = nn.Buffer(weight * (torch.arange(classes) > 0)), usual

    def classify(self, rows: Tensor) -> Tensor:
        """The recurrent part reads three steps: the benign likeness of a row, what that leaves out, and the row."""
        likeness = self.rebuilder.rebuild(rows)
        start = torch.zeros(self.recurrent.num_layers, int(rows.shape[0]), self.output.in_features, device=rows.device)
        logits: Tensor = self.output(self.recurrent(torch.stack([likeness, rows - likeness, rows]), start)[0][-1])
        return logits

    def forward(self, rows: Tensor) -> Tensor:
        logits: Tensor = self.classify(rows) + self.votes * (self.rebuilder(rows) - self.usual)
        return logits


@dataclass(kw_only=True, repr=False, eq=False)
class AutoencoderRnn(Pretrained):
    """The log reconstruction error, times `novelty_weight`, adds to the GRU's log-odds of every attack."""

    layers: Layers = 1  # hidden ones, in the GRU and on each side of the code
    units: Units = 64
    code_units: Units = 8
    novelty_weight: Annotated[float, Field(ge=0, le=100)] = 2.0

    def fit_network(self, training: Training) -> Ensemble:
        benign, inputs = training.only(training.codes == 0), training.rows.shape[1]
        rebuilder = Rebuilder.mirrored(inputs, *[self.units] * self.layers, self.code_units)
        train(rebuilder, rebuilder.loss, [benign.rows], self, benign, stage="Training the autoencoder")
        usual = rebuilder.requires_grad_(False)(torch.tensor(benign.rows)).quantile(_USUAL_SHARE).item()
        recurrent = nn.GRU(inputs, self.units, self.layers)
        network = Ensemble(rebuilder, recurrent, training.classes, self.novelty_weight, usual)
        self._learn_classes(network, network.classify, training)
        return network
