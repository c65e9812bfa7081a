"""Long short-term memory."""

from torch import nn

from redshank.learn.neural.recurrent import Recurrent


class Lstm(Recurrent):
    """Units whose gates choose what to store, to forget and to show (Hochreiter and Schmidhuber 1997)."""

    cell = nn.LSTM
