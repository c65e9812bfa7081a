"""The price of each kind of mistake."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from redshank.learn.metrics.intervals import normal_around
from redshank.schema.evaluation import Estimate

KDD_FAMILIES = ("normal", "probe", "dos", "u2r", "r2l")
# The contest's matrix, and a last column for an alarm without a family, which is priced as the wrong one.
_KDD_PRICES = np.array(
    [[0, 1, 2, 2, 2, 2], [1, 0, 2, 2, 2, 2], [2, 1, 0, 2, 2, 2], [3, 2, 2, 0, 2, 2], [4, 2, 2, 2, 0, 2]]
)
_FALSE_ALARM_PRICE, _MISS_PRICE = 1, 5


class Costs(NamedTuple):
    description: str
    prices: np.ndarray  # by true class, then by predicted class with one more for an alarm that has none

    def mean(self, truth: np.ndarray, predicted: np.ndarray) -> Estimate:
        paid = self.prices[truth, predicted]
        return normal_around(float(paid.mean()), float(paid.var() / len(paid)))


def costs_for(families: Sequence[str | None]) -> Costs:
    """Given the KDD family of each class, where it has one. The benign class comes first."""
    if len(families) > 1 and all(family in KDD_FAMILIES[1:] for family in families[1:]):
        places = [0, *map(KDD_FAMILIES.index, families[1:])]
        return Costs("the KDD Cup 99 matrix, by attack family", _KDD_PRICES[np.ix_(places, [*places, -1])])
    prices = np.zeros((len(families), len(families) + 1))
    prices[0, 1:], prices[1:, 0] = _FALSE_ALARM_PRICE, _MISS_PRICE
    return Costs(f"{_FALSE_ALARM_PRICE} for a false alarm, {_MISS_PRICE} for a missed attack", prices)
