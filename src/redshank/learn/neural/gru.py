"""Gated recurrent units."""

from torch import nn

from redshank.learn.neural.recurrent import Recurrent


class Gru(Recurrent):
    """Units with an update gate and a reset gate (Cho et al. 2014)."""

    cell = nn.GRU
