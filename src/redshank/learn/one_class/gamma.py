"""The gamma index of Harmeling et al., as Laskov et al. use it."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.contract import OneClass, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.neighbours import NeighbourDistance
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, Neighbours


@dataclass(kw_only=True, repr=False, eq=False)
class Gamma(OneClass):
    """The mean distance to the nearest training rows, with a row left out of its own.

    By default they are 8% of the sample, so that attacks hidden in it cannot be all of each other's neighbours.
    """

    neighbours: Neighbours = 200
    max_rows: Count = 2_500

    def fit_scorer(self, training: Training) -> Scorer:
        points = sampled(training, self.max_rows).rows
        count = min(self.neighbours, max(len(points) // 12, 1))
        return NeighbourDistance(points, count, np.zeros(len(points), np.float32), leave_self_out=True)
