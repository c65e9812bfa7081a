"""An autoencoder that learns to rebuild benign rows from damaged copies."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from redshank.learn.neural.autoencoder import Autoencoder, Rebuilder
from redshank.learn.settings import Positive


@dataclass(kw_only=True, repr=False, eq=False)
class DenoisingAutoencoder(Autoencoder):
    """Trains under Gaussian noise, in standard deviations of the benign rows. Rows are scored without it."""

    noise: Positive = 0.5

    def _loss(self, network: Rebuilder, rows: Tensor) -> Tensor:
        return huber_loss(network.rebuild(rows + self.noise * torch.randn_like(rows)), rows)
