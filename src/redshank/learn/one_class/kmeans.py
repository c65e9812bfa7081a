"""Clusters around k centres."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.contract import OneClass, Training
from redshank.learn.geometry import kmeans_centres
from redshank.learn.sampling import sampled
from redshank.learn.scorers.neighbours import NeighbourDistance, nearest
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Count, Share, Units


@dataclass(kw_only=True, repr=False, eq=False)
class KMeans(OneClass):
    """The distance to the nearest centre. A small cluster adds its own distance from the nearest large one."""

    clusters: Units = 8
    small_share: Share = 0.02
    max_rows: Count = 50_000

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        centres = kmeans_centres(sample, min(self.clusters, max(len(sample.rows) // 10, 1)))
        sizes = np.bincount(nearest(sample.rows, centres, 1)[0][:, 0], minlength=len(centres))
        large = sizes >= min(self.small_share * len(sample.rows), sizes.max())
        return NeighbourDistance(centres, 1, nearest(centres, centres[large], 1)[1][:, 0].astype(np.float32))
