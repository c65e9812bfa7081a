"""An autoencoder with a wide code, of which each row may use only a little."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, huber_loss

from redshank.learn.neural.autoencoder import Autoencoder, Rebuilder
from redshank.learn.settings import Positive, Share, Units


@dataclass(kw_only=True, repr=False, eq=False)
class SparseAutoencoder(Autoencoder):
    """Each sigmoid unit of the code pays for the Kullback-Leibler divergence of its mean from `activity`."""

    code_units: Units = 64
    activity: Share = 0.05
    penalty: Positive = 1.0

    def _network(self, *widths: int) -> Rebuilder:
        return Rebuilder.mirrored(*widths, code=nn.Sigmoid)

    def _loss(self, network: Rebuilder, rows: Tensor) -> Tensor:
        code = network.encoder(rows)
        # The cross-entropy differs from the divergence by a constant.
        crowding = binary_cross_entropy(code.mean(dim=0).nan_to_num(), torch.full_like(code[0], self.activity))
        return huber_loss(network.decoder(code), rows) + self.penalty * crowding
