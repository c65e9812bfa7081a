"""The members of `auto` that learn from benign rows alone."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from redshank.learn.contract import Training
from redshank.learn.scorers.dense import Network
from redshank.learn.scorers.neighbours import RelativeDistance, nearest
from redshank.learn.scorers.products import floats, squared_norms
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.views import Projection, WithRanks

_QUANTILES, _AXES, _ROWS_PER_PROTOTYPE = 128, 23, 3
_LEAST_VARIANCE = 0.0025  # in ranks: no direction is magnified more than 20 times
_LEAST_RADIUS = 1e-3
_MOST_EXACT_INPUTS = 400  # the cost of exact axes grows with the cube of the inputs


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


def _principal_axes(rows: Matrix) -> tuple[np.ndarray, np.ndarray, float]:
    """The largest variances, their axes, and the mean variance along all other axes."""
    if rows.shape[1] <= _MOST_EXACT_INPUTS:
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False, ddof=0)))
        kept, missed = np.split(np.maximum(variances[::-1], 0), [_AXES])
        return kept, axes[:, ::-1][:, :_AXES], missed.mean() if len(missed) else 1
    centred = rows - rows.mean(axis=0)
    _, lengths, axes = randomized_svd(centred, min(_AXES, len(rows)), n_iter=4, random_state=0)
    kept, total = lengths**2 / len(rows), squared_norms(centred).mean()
    return kept, axes.T, max(total - kept.sum(), 0) / (rows.shape[1] - len(kept))


def _projection(rows: Matrix, first: int, end: int, whiten: bool) -> Projection:
    run = rows[:, first:end]
    variances, axes, missed = _principal_axes(run)
    spreads = np.sqrt(np.append(variances, missed) + _LEAST_VARIANCE)
    scales = 1 / spreads if whiten else np.ones(len(spreads))
    return Projection(first, floats(run.mean(axis=0, dtype=np.float64)), floats(axes), floats(scales))


def _prototypes(rows: Matrix, most: int, seed: int) -> Matrix:
    """A few rounds of k-means from random rows. A full run would spend prototypes on outliers, and excuse them."""
    distinct = np.unique(rows, axis=0)
    count = max(min(most, len(distinct) // _ROWS_PER_PROTOTYPE), 1)
    means = KMeans(count, init="random", n_init=1, max_iter=5, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # two equal prototypes do no harm
        return floats(means.fit(distinct).cluster_centers_)
