"""Restricted Boltzmann machines, and what the two deep networks that are built of them share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from redshank.learn.contract import Training
from redshank.learn.neural.detector import Pretrained
from redshank.learn.neural.loop import Schedule, adam, descend, train
from redshank.learn.neural.parts import REACH
from redshank.learn.scorers.scorer import Matrix
from redshank.learn.settings import Count, Layers, Units


class Rbm(nn.Module):
    """Binary hidden units over binary visible ones, or over Gaussian ones of variance 1.

    The input to each side is multiplied by its gain, which stands in for a neighbouring layer that is still missing.
    """

    def __init__(self, visible: int, hidden: int, gaussian: bool, gains: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.1 * torch.randn(visible, hidden))
        self.visible_bias, self.hidden_bias = nn.Parameter(torch.zeros(visible)), nn.Parameter(torch.zeros(hidden))
        self.gaussian, (self.visible_gain, self.hidden_gain) = gaussian, gains

    def forward(self, visible: Tensor) -> Tensor:
        """The probability that each hidden unit is on."""
        return torch.sigmoid(self.hidden_gain * (visible @ self.weights) + self.hidden_bias)

    def visible_means(self, hidden: Tensor) -> Tensor:
        drive = self.visible_gain * (hidden @ self.weights.T) + self.visible_bias
        return drive if self.gaussian else drive.sigmoid()

    def energy(self, visible: Tensor, hidden: Tensor) -> Tensor:
        """The mean over rows, without the term that no weight affects."""
        coupling = ((visible @ self.weights) * hidden).sum(dim=1)
        return -(coupling + visible @ self.visible_bias + hidden @ self.hidden_bias).mean()

    def error(self, visible: Tensor) -> Tensor:
        return mse_loss(self.visible_means(self(visible)), visible)


def contrastive_divergence(machine: Rbm, rows: Matrix, schedule: Schedule, training: Training) -> None:
    """CD-1: lower the energy of the rows, and raise that of where one Gibbs step takes them."""
    optimiser = adam(machine.parameters(), schedule.learning_rate)

    def step(visible: Tensor) -> Tensor:
        with torch.no_grad():
            hidden = machine(visible)
            dreamt = machine.visible_means(coin_flips(hidden))
            dreamt_hidden = machine(dreamt)
        descend(optimiser, machine.energy(visible, hidden) - machine.energy(dreamt, dreamt_hidden))
        return mse_loss(dreamt, visible)

    train(machine, machine.error, [rows], schedule, training, step, "Pre-training a layer")


def coin_flips(chances: Tensor) -> Tensor:
    return (torch.rand_like(chances) < chances).float()


@dataclass(kw_only=True, repr=False, eq=False)
class BoltzmannStack(Pretrained):
    """Pre-trains a machine for each layer, without labels, and then fine-tunes them all under a softmax layer."""

    layers: Layers = 2
    units: Units = 64
    pretraining_epochs: Count = 5

    @abstractmethod
    def _joined(self, machines: list[Rbm], training: Training) -> nn.Module:
        """From rows to the top layer's activity."""

    def _gains(self, layer: int) -> tuple[int, int]:
        return 1, 1

    @property
    def _pretraining(self) -> Schedule:
        return replace(self, epochs=self.pretraining_epochs, patience=0)

    def fit_network(self, training: Training) -> nn.Module:
        body = self.pretrained(training._replace(rows=training.rows.clip(-REACH, REACH)))
        network = nn.Sequential(nn.Hardtanh(-REACH, REACH), body, nn.Linear(self.units, training.classes))
        self._learn_classes(network, network, training)
        return network

    def pretrained(self, training: Training) -> nn.Module:
        machines, rows = [], training.rows
        for layer, widths in enumerate(pairwise([rows.shape[1], *[self.units] * self.layers])):
            machines.append(Rbm(*widths, gaussian=layer == 0, gains=self._gains(layer)))
            contrastive_divergence(machines[-1], rows, self._pretraining, training)
            with torch.no_grad():
                rows = machines[-1](torch.tensor(rows)).numpy()
        return self._joined(machines, training)
