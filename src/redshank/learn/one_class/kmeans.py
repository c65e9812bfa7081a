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
    """The distance to the nearest centre, plus a penalty if that centre's cluster is small.

    The penalty is the mean distance to the clusters that it takes to make up `small_share` of the rows.
    """

    clusters: Units = 32
    small_share: Share = 0.1
    max_rows: Count = 50_000

    def fit_scorer(self, training: Training) -> Scorer:
        sample = sampled(training, self.max_rows)
        centres = kmeans_centres(sample.rows, min(self.clusters, max(len(sample.rows) // 10, 1)), sample.random)
        shares = np.bincount(nearest(sample.rows, centres, 1)[0][:, 0], minlength=len(centres)) / len(sample.rows)
        others, distances = nearest(centres, centres, len(centres))
        taken = np.diff(np.minimum(shares[others].cumsum(axis=1) / self.small_share, 1), prepend=0)
        return NeighbourDistance(centres, 1, (taken * distances).sum(axis=1).astype(np.float32))
