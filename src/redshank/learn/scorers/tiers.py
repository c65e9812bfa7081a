"""Two fits of one detector in one score: the first says which rows stand out, and the second orders all the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.columns import Columns
from redshank.learn.scorers.products import check_numbers
from redshank.learn.scorers.scorer import Matrix, Scorer, require

_LARGEST_FACTOR, _LARGEST_SCORE = 2, 1e100
LEAST_SPREAD = 1e-6


@dataclass(frozen=True)
class Stretched(Scorer):
    """Multiplies each input by its factor first. The flags of categories have a factor of 1."""

    factors: Matrix
    scorer: Scorer

    def __call__(self, rows: Matrix) -> NDArray[np.floating]:
        return self.scorer(rows * self.factors)

    def of_columns(self, columns: Columns) -> NDArray[np.floating]:
        numbers = columns.numbers * self.factors[: len(columns.numbers), None]
        return self.scorer.of_columns(columns._replace(numbers=numbers))

    def check(self, inputs: int) -> int:
        check_numbers("factors", self.factors, inputs)
        require(np.abs(self.factors).max() <= _LARGEST_FACTOR, "the factors are too large")
        return self.scorer.check(inputs)


@dataclass(frozen=True)
class Tiers(Scorer):
    """The upper score where it reaches `gate`. Elsewhere the lower one, squeezed in less than `depth` under it."""

    upper: Scorer
    lower: Scorer
    gate: float
    depth: float
    centre: float  # of the lower score
    spread: float

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        return self.joined(self.upper(rows), self.lower(rows))

    def of_columns(self, columns: Columns) -> NDArray[np.float64]:
        return self.joined(self.upper.of_columns(columns), self.lower.of_columns(columns))

    def joined(self, upper: np.ndarray, lower: np.ndarray) -> NDArray[np.float64]:
        upper, deviations = upper.astype(np.float64), (lower.astype(np.float64) - self.centre) / self.spread
        below = 0.5 - np.arctan(deviations) / np.pi  # a logistic curve would round to 0, and far rows would tie
        return np.where(upper >= self.gate, upper, self.gate - self.depth * below)

    def check(self, inputs: int) -> int:
        require(self.upper.check(inputs) == self.lower.check(inputs) == 1, "a tier has more than one score")
        is_modest = max(map(abs, (self.gate, self.depth, self.centre))) <= _LARGEST_SCORE
        require(is_modest and min(self.depth, self.spread) >= LEAST_SPREAD, "the tiers are out of range")
        return 1
