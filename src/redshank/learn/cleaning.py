"""Removes likely attacks from rows that are meant to be benign, by clustering them.

A stray attack does little harm to a one-class detector. Many alike do: they pass for a kind of benign traffic. So the
clusters to leave out are those that are both more uniform and farther away than the others.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from redshank.learn.encoding import Encoder
from redshank.learn.geometry import kmeans_centres
from redshank.learn.scorers.neighbours import nearest
from redshank.learn.scorers.scorer import Matrix

if TYPE_CHECKING:
    from redshank.learn.contract import Training

_FEWEST_ROWS, _SAMPLE_ROWS, _CLUSTERS = 300, 5_000, 100
_CLUSTERINGS = 3  # one alone may split a flood, or merge it with its neighbours
_CORE, _GROUP, _BULK = 0.007, 0.07, 0.35  # shares of the rows, counted outwards from a centre
_WEIGHTS = np.array([-0.4, 1.0, 0.6, -0.6])  # for the radii that hold those shares, and for the core's volume
_MOST_REMOVED, _NEGLIGIBLE = 0.2, 1e-3
_APART = 2.0  # a cluster lies apart if its group reaches this much farther than its core, or than is usual
_LEAST_RESCALING = 0.6  # a column that varies only in the removed rows must not come to drown the others


def clean(training: "Training") -> "Training":
    """The rows outside the most suspicious clusters."""
    removed = _suspects(training.rows, training.random)
    if removed.any():
        training.notes.append(f"cleaning left out {removed.sum():,} of {len(removed):,} rows, in outlying clusters")
    return training.only(~removed)


def rescaled(encoder: Encoder, benign: pl.DataFrame, random: np.random.Generator) -> Encoder:
    """Hidden attacks widen the very columns that set them apart, so measure each column's scale again without them."""
    rows = encoder(benign[random.permutation(len(benign))[:_SAMPLE_ROWS]])
    before, after = (part.std(axis=0, dtype=np.float64) + 1e-9 for part in (rows, rows[~_suspects(rows, random)]))
    numbers = (
        replace(number, scale=number.scale * factor) if number.scale > _NEGLIGIBLE else number
        for number, factor in zip(encoder.numbers, np.clip(after / before, _LEAST_RESCALING, 1).tolist(), strict=False)
    )
    return replace(encoder, numbers=tuple(numbers))


def _suspects(rows: Matrix, random: np.random.Generator) -> np.ndarray:
    if len(rows) < _FEWEST_ROWS:
        return np.zeros(len(rows), bool)
    suspicion, apart = np.mean([_judge_clusters(rows, random) for _ in range(_CLUSTERINGS)], axis=0)
    return (suspicion > np.quantile(suspicion, 1 - _MOST_REMOVED)) & (apart > 0.5)  # type: ignore[no-any-return]


def _judge_clusters(rows: Matrix, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how suspicious its cluster is beside the others, and whether it lies apart from them at all."""
    sample = rows[random.permutation(len(rows))[:_SAMPLE_ROWS]]
    centres = kmeans_centres(sample, min(_CLUSTERS, len(sample) // 10), random)
    clusters = nearest(rows, centres, 1)[0][:, 0]
    core, group, bulk, volume = np.array([_surroundings(centre, sample) for centre in centres])[clusters].T
    usual = np.median(group) + _NEGLIGIBLE
    traits = np.array([np.log(core + 0.2 * usual), np.log(group + 0.05 * usual), np.log(bulk + 0.05 * usual), volume])
    standardised = (traits - traits.mean(axis=1, keepdims=True)) / (traits.std(axis=1, keepdims=True) + 1e-6)
    return _WEIGHTS @ standardised, group > _APART * np.minimum(core, usual)


def _surroundings(centre: Matrix, rows: Matrix) -> tuple[float, float, float, float]:
    """The radii of the core, the group and the bulk around a centre, and the core's log volume."""
    distances = np.linalg.norm(rows - centre, axis=1)
    order = np.argsort(distances)
    core = order[: max(int(_CORE * len(rows)), 8)]
    group, bulk = (float(distances[order[int(share * len(rows))]]) for share in (_GROUP, _BULK))
    return float(distances[core].mean()), group, bulk, float(np.log(rows[core].std(axis=0) + 0.02).sum())
