"""Scorers made of other scorers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.columns import Columns
from redshank.learn.scorers.scorer import Matrix, Scorer, require


@dataclass(frozen=True)
class Classified(Scorer):
    """Puts the score before a classifier's probabilities, whose first is the benign class's.

    The score is the probability of an attack. With `likeliest_only` the other attacks are left out of account, so that
    it passes one half exactly when the likeliest class is an attack.
    """

    probabilities: Scorer
    likeliest_only: bool = False

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        return self.of_columns(Columns.of(rows))

    def of_columns(self, columns: Columns) -> NDArray[np.float64]:
        return self.with_score(self.probabilities.of_columns(columns).astype(np.float64, copy=False))

    def with_score(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        attacks = probabilities[:, 1:]
        attack = attacks.max(axis=1) if self.likeliest_only else attacks.sum(axis=1)
        return np.column_stack([attack / np.maximum(attack + probabilities[:, 0], 1e-300), probabilities])

    def check(self, inputs: int) -> int:
        classes = self.probabilities.check(inputs)
        require(classes >= 2, "a classifier has fewer than two classes")
        return 1 + classes
