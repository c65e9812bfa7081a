"""A generative adversarial network of benign rows, with an encoder that finds each row's nearest forgery."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from redshank.learn.contract import Training
from redshank.learn.neural.autoencoder import Rebuilder
from redshank.learn.neural.detector import NeuralOneClass
from redshank.learn.neural.loop import descend, train
from redshank.learn.neural.parts import dense_stack
from redshank.learn.settings import Count, Layers, Units

_MOMENTA = (0.5, 0.99)  # with Adam's usual momentum, the two players overshoot each other
_BLUR = 0.2  # noise on all that the discriminator trains on, or exact zeros and ones would give the real rows away
_ADVERSARIAL_WEIGHT = 0.02
_SPOILT_SHARE, _SPOILING = 0.05, 4.0


def _spoilt(rows: Tensor) -> Tensor:
    """A good generator stays among the benign rows, so only these show the discriminator what lies beyond."""
    chosen = torch.rand_like(rows) < max(_SPOILT_SHARE, 1 / rows.shape[1])
    return rows + chosen * _SPOILING * torch.randn_like(rows)


class Adversaries(nn.Module):
    def __init__(self, inputs: int, hidden: list[int], latent: int, discriminator_share: float) -> None:
        super().__init__()
        self.rebuilder = Rebuilder.mirrored(inputs, *hidden, latent)  # its decoder is the generator
        self.discriminator = dense_stack(inputs, *hidden, 1, activation=nn.LeakyReLU)  # the log-odds of a forgery
        self.latent, self.share = latent, discriminator_share

    def forge(self, count: int, device: torch.device) -> Tensor:
        """From uniform noise, whose range is that of the encoder."""
        forged: Tensor = self.rebuilder.decoder(2 * torch.rand(count, self.latent, device=device) - 1)
        return forged

    def judge(self, rows: Tensor) -> Tensor:
        odds: Tensor = self.discriminator(rows + _BLUR * torch.randn_like(rows))
        return odds

    def forward(self, rows: Tensor) -> Tensor:
        doubt = (1 + softplus(self.discriminator(rows))).log()  # on a logarithmic scale, as the error is
        score: Tensor = (1 - self.share) * self.rebuilder(rows) + self.share * doubt
        return score


@dataclass(kw_only=True, repr=False, eq=False)
class Gan(NeuralOneClass):
    """The generator must fool the discriminator, and also rebuild each benign row from the encoder's code.

    On the first task alone it would forget the rarer kinds of benign traffic.
    """

    layers: Layers = 2
    units: Units = 64
    code_units: Units = 16
    epochs: Count = 40
    discriminator_share: Annotated[float, Field(ge=0, le=1)] = 0.5  # of the score; the rest is reconstruction error

    def fit_network(self, training: Training) -> Adversaries:
        hidden = [self.units] * (self.layers - 1)
        network = Adversaries(training.rows.shape[1], hidden, self.code_units, self.discriminator_share)
        forger, critic = (
            torch.optim.Adam(player.parameters(), self.learning_rate, _MOMENTA, fused=True)
            for player in (network.rebuilder, network.discriminator)
        )

        def step(rows: Tensor) -> Tensor:
            forged = network.forge(len(rows), rows.device)
            fakes = torch.cat([forged.detach(), _spoilt(rows)])
            descend(critic, softplus(network.judge(rows)).mean() + softplus(-network.judge(fakes)).mean())
            detection = softplus(network.judge(forged)).mean()
            return descend(forger, network.rebuilder.loss(rows) + _ADVERSARIAL_WEIGHT * detection)

        train(network, network.rebuilder.loss, [training.rows], self, training, step)
        return network
