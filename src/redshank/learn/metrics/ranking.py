"""What follows from the order of the scores, whatever the threshold."""

from typing import NamedTuple

import numpy as np

from redshank.learn.metrics.intervals import normal_around, proportion
from redshank.schema.evaluation import Estimate

ROC_GRID = np.unique(np.concatenate([np.geomspace(1e-4, 1, 81), np.linspace(0, 1, 51)]).round(6))
"""The false-alarm rates at which curves are kept: dense near zero, where a detector has to work."""


class Ranking(NamedTuple):
    """How many attacks and benign rows have each distinct score, from the highest down. There are some of both."""

    attacks: np.ndarray
    benign: np.ndarray

    @classmethod
    def of(cls, is_attack: np.ndarray, scores: np.ndarray) -> "Ranking":
        _, places = np.unique(-scores, return_inverse=True)
        return cls(np.bincount(places, is_attack), np.bincount(places, ~is_attack))

    def roc_auc(self) -> Estimate:
        """With DeLong's variance. A tie counts as half."""
        beaten, beating = 1 - _share_above(self.benign), _share_above(self.attacks)
        area = float(np.average(beaten, weights=self.attacks))
        variance = sum(
            np.average((shares - area) ** 2, weights=counts) / max(counts.sum() - 1, 1)
            for shares, counts in ((beaten, self.attacks), (beating, self.benign))
        )
        return normal_around(area, float(variance), most=1.0)

    def pr_auc(self) -> Estimate:
        """Average precision, with the interval of a proportion of the attacks."""
        precisions = self.attacks.cumsum() / (self.attacks + self.benign).cumsum()
        return proportion((precisions * self.attacks).sum(), self.attacks.sum())

    def curve(self) -> np.ndarray:
        """The detection rate at each point of `ROC_GRID`."""
        detected, false = (np.append(0, counts.cumsum() / counts.sum()) for counts in self)
        return np.asarray(np.interp(ROC_GRID, false, detected))


def _share_above(counts: np.ndarray) -> np.ndarray:
    return np.asarray((counts.cumsum() - counts / 2) / counts.sum())
