"""Five triangular sets on a number, in the table's own units."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from redshank.learn.encoding import Number, numbers_of
from redshank.learn.scorers.fuzzy.trees.kernels import SETS, locate
from redshank.learn.scorers.scorer import require

HOT = 1  # a category's input is 0 or 1, so it is its own membership of this set
_LARGEST_PEAK, _LEAST_GAP = 1e30, 1e-30


@dataclass(frozen=True)
class Fuzzified(Number):
    """Each set is true at its peak and falls to false at the peaks beside it. The outer two stay true further out."""

    peaks: tuple[float, ...]

    def __post_init__(self) -> None:
        is_sound = len(self.peaks) == SETS and max(map(abs, self.peaks)) <= _LARGEST_PEAK
        require(is_sound and np.diff(self.peaks).min() >= _LEAST_GAP, f"the fuzzy sets of {self.name!r} are unsound")

    def encode(self, column: pl.Series, line: np.ndarray) -> None:
        """As a position from 0 to 4, where 1.25 is three quarters medium-low and one quarter medium."""
        locate(numbers_of(column), self.usual, tuple(map(float, self.peaks)), line)
