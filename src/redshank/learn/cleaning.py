"""Removes likely attacks from rows that are meant to be benign, by clustering them."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.cluster import MiniBatchKMeans

if TYPE_CHECKING:
    from redshank.learn.contract import Training

_FEWEST_ROWS = 200


def clean(training: "Training") -> "Training":
    """Leave out the clusters that lie farthest from the rest."""
    if len(training.rows) < _FEWEST_ROWS:
        return training
    clusters = MiniBatchKMeans(20, random_state=training.seed()).fit(training.rows)
    remoteness = np.linalg.norm(clusters.cluster_centers_ - training.rows.mean(axis=0), axis=1)[clusters.labels_]
    return training.only(remoteness <= np.quantile(remoteness, 0.95))
