"""A plain recurrent network."""

from dataclasses import dataclass
from typing import ClassVar

from torch import nn

from redshank.learn.neural.recurrent import Recurrent
from redshank.learn.presets import RNN, Preset, Presets


@dataclass(kw_only=True, repr=False, eq=False)
class Rnn(Recurrent):
    """Tanh units that feed back into themselves (Elman 1990)."""

    presets: ClassVar[Presets] = {**Recurrent.presets, **RNN}
    cell = nn.RNN

    preset: Preset = "none"
