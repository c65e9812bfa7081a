"""Joins the scores of several detectors into one, and names the class of an alarm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.scorers.scorer import Matrix, Scorer, require, require_array

_MOST_MEMBERS, _MOST_LEVELS = 32, 1 << 12
_LARGEST = 1e36


@dataclass(frozen=True)
class Panel(Scorer):
    """The last output of each member."""

    members: tuple[Scorer, ...]

    def __call__(self, rows: Matrix) -> NDArray[np.floating]:
        return np.column_stack([member(rows)[:, -1] for member in self.members])

    def check(self, inputs: int) -> int:
        require(0 < len(self.members) <= _MOST_MEMBERS, f"a panel must have 1 to {_MOST_MEMBERS} members")
        for member in self.members:
            member.check(inputs)
        return len(self.members)


@dataclass(frozen=True)
class Surprise(Scorer):
    """Fisher's method: the sum of -ln p, where p is the share of benign rows that reach an input's value.

    Past the highest benign value it goes on rising, slowly, so that strange and stranger rows do not tie.
    """

    levels: np.ndarray  # (inputs, levels), ascending
    surprises: np.ndarray  # at those levels
    tails: np.ndarray  # for each input, the spread of its highest benign values

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        total = np.zeros(len(rows))
        for values, levels, surprises, tail in zip(rows.T, self.levels, self.surprises, self.tails, strict=True):
            total += np.interp(values, levels, surprises) + np.log1p(np.maximum(values - levels[-1], 0) / tail)
        return total[:, None]

    def check(self, inputs: int) -> int:
        require_array("benign levels", self.levels, np.float64, inputs, None)
        require_array("surprises", self.surprises, np.float64, *self.levels.shape)
        require_array("tails", self.tails, np.float64, inputs)
        require(self.levels.shape[1] <= _MOST_LEVELS, "there are too many benign levels")
        require((np.diff(self.levels) >= 0).all() and (self.tails > 0).all(), "the benign levels do not ascend")
        largest = max(np.abs(self.levels).max(), np.abs(self.surprises).max())
        require(largest <= _LARGEST and self.tails.min() >= 1 / _LARGEST, "the surprises could overflow")
        return 1


@dataclass(frozen=True)
class Named(Scorer):
    """A score, then a share for each class. The benign class has the largest until the score passes the threshold.

    Only alarms are named. In other rows the attack classes have equal shares.
    """

    score: Scorer
    attacks: Scorer  # the probability of each attack class, given that the row is an attack
    threshold: float

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        score = self.score(rows)[:, 0]
        alarms = score > self.threshold
        named = self.attacks(rows[alarms])
        classes = named.shape[1]
        likeliest = np.full(len(rows), 1 / classes)
        likeliest[alarms] = named.max(axis=1)
        attack = 1 / (1 + likeliest * np.exp(np.clip(self.threshold - score, -50, 50)))
        outputs = np.empty((len(rows), 2 + classes))
        outputs[:, 0], outputs[:, 1], outputs[:, 2:] = score, 1 - attack, attack[:, None] / classes
        outputs[alarms, 2:] = attack[alarms, None] * named
        return outputs

    def check(self, inputs: int) -> int:
        require(self.score.check(inputs) == 1, "there is more than one score")
        return 2 + self.attacks.check(inputs)
