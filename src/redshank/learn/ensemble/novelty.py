"""The members of `auto` that learn from benign rows alone."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from redshank.learn.contract import Training
from redshank.learn.scorers.dense import Network
from redshank.learn.scorers.neighbours import RelativeDistance, nearest
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.views import Projection, WithRanks

_QUANTILES, _AXES, _ROWS_PER_PROTOTYPE = 128, 23, 3
_LEAST_VARIANCE = 0.0025  # in ranks: no direction is magnified more than 20 times
_LEAST_RADIUS = 1e-3


def fit_ranks(benign: Matrix) -> WithRanks:
    """Ranks the numbers. The flags of the categories, which come after them, need no ranks."""
    numbers = 1 + np.flatnonzero(((benign != 0) & (benign != 1)).any(axis=0)).max(initial=0)
    places = ((np.arange(_QUANTILES) + 0.5) * len(benign) / _QUANTILES).astype(int)
    return WithRanks(floats(np.sort(benign[:, :numbers].T)[:, places]))


def local_distance(benign: Training, inputs: int, prototypes: int) -> Scorer:
    """How far a row is from the nearest prototype, against how far that prototype's own rows are."""
    view = _projection(benign.rows, 0, inputs, whiten=False)
    rows = view(benign.rows)
    points = _prototypes(rows, prototypes, benign.seed())
    owners, distances = (found[:, 0] for found in nearest(rows, points, 1))
    # One row's worth of the overall mean, or a prototype of a single row would have no radius.
    radii = (np.bincount(owners, distances, len(points)) + distances.mean()) / (
        np.bincount(owners, minlength=len(points)) + 1
    )
    return Network((view, RelativeDistance(points, floats(np.maximum(radii, _LEAST_RADIUS)))))


def rank_distance(benign: Training, first: int, prototypes: int) -> Scorer:
    """The distance to the nearest prototype in whitened ranks, where rare values and broken correlations stand out."""
    view = _projection(benign.rows, first, benign.rows.shape[1], whiten=True)
    points = _prototypes(view(benign.rows), prototypes, benign.seed())
    return Network((view, RelativeDistance(points, np.ones(len(points), np.float32))))


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances and their axes, largest first."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False, ddof=0)))
    return np.maximum(variances[::-1], 0), axes[:, ::-1]


def _projection(rows: Matrix, first: int, end: int, whiten: bool) -> Projection:
    run = rows[:, first:end]
    variances, axes = principal_axes(run)
    kept, missed = variances[:_AXES], variances[_AXES:]
    spreads = np.sqrt(np.append(kept, missed.mean() if len(missed) else 1) + _LEAST_VARIANCE)
    scales = 1 / spreads if whiten else np.ones(len(spreads))
    return Projection(first, floats(run.mean(axis=0, dtype=np.float64)), floats(axes[:, :_AXES]), floats(scales))


def _prototypes(rows: Matrix, most: int, seed: int) -> Matrix:
    """A few rounds of k-means from random rows. A full run would spend prototypes on outliers, and excuse them."""
    distinct = np.unique(rows, axis=0)
    count = max(min(most, len(distinct) // _ROWS_PER_PROTOTYPE), 1)
    means = KMeans(count, init="random", n_init=1, max_iter=5, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # two equal prototypes do no harm
        return floats(means.fit(distinct).cluster_centers_)
