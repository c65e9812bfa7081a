"""A deep belief network."""

from dataclasses import dataclass

from torch import nn

from redshank.learn.contract import Training
from redshank.learn.neural.boltzmann import BoltzmannStack, Rbm


@dataclass(kw_only=True, repr=False, eq=False)
class DeepBeliefNetwork(BoltzmannStack):
    """Inference is one pass upwards: each layer sees only the one below it."""

    def _joined(self, machines: list[Rbm], training: Training) -> nn.Module:
        return nn.Sequential(*machines)
