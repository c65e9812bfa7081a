"""A network that learns to rebuild benign rows from a narrow code, and so rebuilds other rows badly."""

from dataclasses import dataclass
from functools import partial

from torch import Tensor, nn
from torch.nn.functional import huber_loss

from redshank.learn.contract import Training
from redshank.learn.neural.detector import NeuralOneClass
from redshank.learn.neural.loop import train
from redshank.learn.neural.parts import REACH, dense_stack, misfit
from redshank.learn.settings import Count, Layers, Units

_NEGLIGIBLE_ERROR = 0.01


class Rebuilder(nn.Module):
    """Scores a row by the logarithm of its reconstruction error."""

    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    @classmethod
    def mirrored(cls, *widths: int, code: type[nn.Module] = nn.Tanh) -> "Rebuilder":
        """The code is bounded, so that the decoder cannot follow a row far beyond the benign ones."""
        encoder = nn.Sequential(nn.Hardtanh(-REACH, REACH), dense_stack(*widths), code())
        return cls(encoder, dense_stack(*reversed(widths)))

    def rebuild(self, rows: Tensor) -> Tensor:
        rebuilt: Tensor = self.decoder(self.encoder(rows))
        return rebuilt

    def loss(self, rows: Tensor) -> Tensor:
        """Huber's: under squared errors, the few extreme rows would be learned first."""
        return huber_loss(self.rebuild(rows), rows)

    def forward(self, rows: Tensor) -> Tensor:
        return (misfit(self.rebuild(rows), rows).sum(dim=1, keepdim=True) + _NEGLIGIBLE_ERROR).log()


@dataclass(kw_only=True, repr=False, eq=False)
class Autoencoder(NeuralOneClass):
    """The encoder has `layers` layers, the last of which is the code. The decoder mirrors it."""

    layers: Layers = 2
    units: Units = 64
    code_units: Units = 16
    epochs: Count = 50

    def fit_network(self, training: Training) -> Rebuilder:
        network = self._network(training.rows.shape[1], *[self.units] * (self.layers - 1), self.code_units)
        train(network, partial(self._loss, network), [training.rows], self, training)
        return network

    def _network(self, *widths: int) -> Rebuilder:
        return Rebuilder.mirrored(*widths)

    def _loss(self, network: Rebuilder, rows: Tensor) -> Tensor:
        return network.loss(rows)
