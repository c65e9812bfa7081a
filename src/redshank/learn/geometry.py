"""Centres and kernel widths, for the methods that work with distances."""

import numpy as np
from sklearn.cluster import KMeans

from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix


def kmeans_centres(rows: Matrix, clusters: int, random: np.random.Generator) -> Matrix:
    """Fewer than asked for where fewer rows differ."""
    distinct, repeats = np.unique(rows, axis=0, return_counts=True)
    if len(distinct) <= clusters:
        return distinct
    means = KMeans(clusters, n_init=1, max_iter=30, random_state=int(random.integers(1 << 31)))
    return floats(means.fit(distinct.astype(np.float64), sample_weight=repeats).cluster_centers_)


def kernel_gamma(rows: Matrix) -> float:
    """The inverse of the rows' mean squared distance from their centre."""
    spread = float(rows.var(axis=0, dtype=np.float64).sum())
    return 1 / spread if spread > 1e-6 else 1.0
