"""A deep Boltzmann machine, after Salakhutdinov and Hinton."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from redshank.learn.contract import Training
from redshank.learn.neural.boltzmann import BoltzmannStack, Rbm, coin_flips
from redshank.learn.neural.loop import Schedule, adam, descend, train
from redshank.learn.settings import Units


class Undirected(nn.Module):
    """Each matrix of weights carries input both up and down. A list of states starts with the visible layer's."""

    def __init__(self, machines: list[Rbm], sweeps: int) -> None:
        super().__init__()
        shared = [(below.hidden_bias + above.visible_bias) / 2 for below, above in pairwise(machines)]
        biases = machines[0].visible_bias, *shared, machines[-1].hidden_bias
        self.weights = nn.ParameterList(machine.weights for machine in machines)
        self.biases = nn.ParameterList(bias.detach() for bias in biases)
        self.sweeps = sweeps

    def mean_field(self, rows: Tensor) -> list[Tensor]:
        """A first pass upwards doubles its input where that from above is still unknown. Then the layers settle."""
        states, from_rows = [rows], rows @ self.weights[0]
        for layer, weights in enumerate(self.weights, 1):
            from_below = from_rows if layer == 1 else states[-1] @ weights
            states.append(torch.sigmoid(from_below * (1 + (layer < len(self.weights))) + self.biases[layer]))
        for _ in range(self.sweeps):
            self._sweep(states, from_rows, lambda chances: chances)
        return states

    def gibbs_step(self, states: list[Tensor]) -> None:
        means = self.visible_means(states)
        states[0] = means + torch.randn_like(means)
        self._sweep(states, states[0] @ self.weights[0], coin_flips)

    def _sweep(self, states: list[Tensor], from_rows: Tensor, settle: Callable[[Tensor], Tensor]) -> None:
        for layer in range(1, len(states)):
            drive = self.biases[layer] + (from_rows if layer == 1 else states[layer - 1] @ self.weights[layer - 1])
            if layer < len(self.weights):
                drive = drive + states[layer + 1] @ self.weights[layer].T
            states[layer] = settle(drive.sigmoid())

    def visible_means(self, states: list[Tensor]) -> Tensor:
        means: Tensor = states[1] @ self.weights[0].T + self.biases[0]
        return means

    def energy(self, states: list[Tensor]) -> Tensor:
        """The mean over rows, without the term that no weight affects."""
        pairs = zip(pairwise(states), self.weights, strict=True)
        terms = [((below @ weights) * above).sum(dim=1) for (below, above), weights in pairs]
        terms += [state @ bias for state, bias in zip(states, self.biases, strict=True)]
        return -torch.stack(terms).sum(dim=0).mean()

    def forward(self, rows: Tensor) -> Tensor:
        return self.mean_field(rows)[-1]


def train_jointly(machine: Undirected, schedule: Schedule, training: Training) -> None:
    """Lower the energy of the rows under mean-field inference, and raise that of persistent Gibbs chains."""
    optimiser, chains = adam(machine.parameters(), schedule.learning_rate), list[Tensor]()

    def step(rows: Tensor) -> Tensor:
        with torch.no_grad():
            inferred = machine.mean_field(rows)
            chains[:] = chains or inferred
            machine.gibbs_step(chains)
            error = mse_loss(machine.visible_means(inferred), rows)
        descend(optimiser, machine.energy(inferred) - machine.energy(chains))
        return error

    train(machine, step, [training.rows], schedule, training, step, "Training the layers jointly")


@dataclass(kw_only=True, repr=False, eq=False)
class DeepBoltzmannMachine(BoltzmannStack):
    """After pre-training, all layers train as one machine. Fine-tuning and scoring go through mean-field inference."""

    units: Units = 128
    sweeps: Annotated[int, Field(ge=1, le=25)] = 3

    def _gains(self, layer: int) -> tuple[int, int]:
        return 1 + (layer > 0), 1 + (layer < self.layers - 1)

    def _joined(self, machines: list[Rbm], training: Training) -> nn.Module:
        machine = Undirected(machines, self.sweeps)
        train_jointly(machine, self._pretraining, training)
        return machine
