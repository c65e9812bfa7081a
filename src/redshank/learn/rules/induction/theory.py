"""The rules of one class, and the bits that it takes to send them along with their errors."""

from copy import copy
from math import lgamma, log

import numpy as np

from redshank.learn.rules.induction.growing import Conjunction, Examples

_REDUNDANCY = 0.5  # conditions overlap, so a rule is charged half of its bits


class Theory:
    """Adding or removing a rule takes time in proportion to what that rule covers."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.rules: list[Conjunction] = []
        self.covers: list[np.ndarray] = []
        self.depths = np.zeros(len(examples.rows), np.int32)  # how many rules cover each example
        self._positive, self._negative = examples.totals()
        self._possible = examples.table.possible_conditions()
        self._caught, self._wrong, self._rule_bits = 0, 0, 0.0

    @property
    def bits(self) -> float:
        return self._rule_bits + self._error_bits(self._caught, self._wrong)

    def uncovered(self) -> Examples:
        return self.examples.only(np.flatnonzero(self.depths == 0))

    def insert(self, place: int, rule: Conjunction) -> None:
        cover = self.examples.covered_by(rule)
        self.rules.insert(place, rule)
        self.covers.insert(place, cover)
        self._count(rule, cover, 1)

    def remove(self, place: int) -> None:
        self._count(self.rules.pop(place), self.covers.pop(place), -1)

    def compress(self) -> None:
        """From the last rule to the first, remove each that costs more bits than it saves, or is mostly wrong."""
        for place in reversed(range(len(self.rules))):
            caught, wrong = self._at_depth(self.covers[place], 1)
            saved = self._error_bits(self._caught - caught, self._wrong - wrong) - self._error_bits(
                self._caught, self._wrong
            )
            if caught <= wrong or saved < self._bits_of(self.rules[place]):
                self.remove(place)

    def bits_with(self, place: int, rule: Conjunction) -> float:
        """With this rule inserted, and after compressing."""
        trial = copy(self)
        trial.rules, trial.covers, trial.depths = self.rules.copy(), self.covers.copy(), self.depths.copy()
        trial.insert(place, rule)
        trial.compress()
        return trial.bits

    def _count(self, rule: Conjunction, cover: np.ndarray, sign: int) -> None:
        caught, wrong = self._at_depth(cover, 0 if sign > 0 else 1)
        self.depths[cover] += sign
        self._caught += sign * caught
        self._wrong += sign * wrong
        self._rule_bits += sign * self._bits_of(rule)

    def _at_depth(self, cover: np.ndarray, depth: int) -> tuple[int, int]:
        return self.examples.only(cover[self.depths[cover] == depth]).totals()

    def _bits_of(self, rule: Conjunction) -> float:
        return _REDUNDANCY * _subset_bits(max(self._possible, len(rule)), len(rule))

    def _error_bits(self, caught: int, wrong: int) -> float:
        """The false alarms among the covered rows, and the misses among the others."""
        covered = caught + wrong
        uncovered = self._positive + self._negative - covered
        return _subset_bits(covered, wrong) + _subset_bits(uncovered, self._positive - caught)


def _subset_bits(among: int, chosen: int) -> float:
    """To say how many were chosen, and which."""
    return (lgamma(among + 2) - lgamma(chosen + 1) - lgamma(among - chosen + 1)) / log(2)
