"""Removes likely attacks from rows that are meant to be benign, by clustering them.

A stray attack does little harm to a one-class detector. Many alike do: they pass for a kind of benign traffic. So the
clusters to leave out are those that are both more uniform and more isolated than the others.
"""

from typing import TYPE_CHECKING

import numpy as np

from redshank.learn.geometry import kmeans_centres
from redshank.learn.scorers.neighbours import nearest
from redshank.learn.scorers.scorer import Matrix

if TYPE_CHECKING:
    from redshank.learn.contract import Training

_FEWEST_ROWS, _SAMPLE_ROWS, _CLUSTERS = 300, 6_000, 100
_LARGEST_GROUP = 0.07  # a kind of traffic with a greater share of the rows does not look isolated
_CORE = 0.007  # the share of the rows, nearest to a centre, whose uniformity is measured
_MOST_REMOVED = 0.2


def clean(training: "Training") -> "Training":
    """The rows outside the most suspicious clusters."""
    if len(training.rows) < _FEWEST_ROWS:
        return training
    sample = training.only(training.random.permutation(len(training.rows))[:_SAMPLE_ROWS])
    centres = kmeans_centres(sample, min(_CLUSTERS, len(sample.rows) // 10))
    clusters = nearest(training.rows, centres, 1)[0][:, 0]
    isolation, variety = np.array([_surroundings(centre, sample.rows) for centre in centres]).T[:, clusters]
    isolation = np.log(isolation + 0.05 * np.median(isolation) + 1e-6)
    suspicion = _standardised(isolation) - 0.5 * _standardised(variety)
    kept = suspicion <= np.quantile(suspicion, 1 - _MOST_REMOVED)
    if removed := np.count_nonzero(~kept):
        training.notes.append(f"cleaning left out {removed:,} of {len(kept):,} rows, in uniform or isolated clusters")
    return training.only(kept)


def _surroundings(centre: Matrix, rows: Matrix) -> tuple[float, float]:
    """How far one must go from the centre to leave any small group, and the log volume of its nearest rows."""
    distances = np.linalg.norm(rows - centre, axis=1)
    order = np.argsort(distances)
    core = rows[order[: max(int(_CORE * len(rows)), 8)]]
    return distances[order[int(_LARGEST_GROUP * len(rows))]], np.log(core.std(axis=0) + 0.02).sum()


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)  # type: ignore[no-any-return]
