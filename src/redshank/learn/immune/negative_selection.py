"""Real-valued negative selection, with detectors of variable radius (Ji and Dasgupta's V-detector)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from redshank.learn.contract import OneClass, Training
from redshank.learn.sampling import sampled
from redshank.learn.scorers.immune import Spheres
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.settings import Count, Minority, Units

_CANDIDATES, _KEPT = 48, 12  # in each subspace
_MARGIN = 2.0  # how far the space reaches beyond self, in deviations of an input
_LEAST_SPREAD = 0.02


@dataclass(kw_only=True, repr=False, eq=False)
class NegativeSelection(OneClass):
    """Random spheres, each as large as it can be without holding self. The model keeps no benign row.

    Spheres in all the inputs at once would cover next to nothing, so each lives in a few that are drawn at random.
    """

    subspaces: Units = 300
    axes: Annotated[int, Field(ge=1, le=5)] = 5  # of a subspace
    tolerance: Minority = 0.0  # the share of self that a detector may hold
    max_rows: Count = 10_000

    def fit_scorer(self, training: Training) -> Scorer:
        own, random = sampled(training, self.max_rows).rows, training.random
        spread = own.std(axis=0, dtype=np.float64) + _LEAST_SPREAD
        low, high = np.quantile(own, [self.tolerance, 1 - self.tolerance], axis=0)
        bounds = floats([low - _MARGIN, high + _MARGIN])
        inputs, centres, radii = [], [], []
        for _ in range(self.subspaces):
            axes = random.choice(len(spread), min(self.axes, len(spread)), replace=False, p=spread / spread.sum())
            candidates = floats(random.uniform(bounds[0, axes], bounds[1, axes], (_CANDIDATES, len(axes))))
            reach = self._reach(candidates, own[:, axes])
            kept = _uncovered(candidates, reach)
            inputs += [axes] * len(kept)
            centres.append(candidates[kept])
            radii.append(reach[kept])
        places = np.ascontiguousarray(np.transpose(inputs), np.int32)
        return Spheres(places, floats(np.concatenate(centres).T), floats(np.concatenate(radii)), bounds)

    def _reach(self, candidates: Matrix, own: Matrix) -> np.ndarray:
        """The distance from each candidate to self, less the few rows that may be noise."""
        spared = int(self.tolerance * len(own))
        return np.asarray(np.sqrt(np.partition(_squared_distances(candidates, own), spared, axis=1)[:, spared]))


def _uncovered(candidates: Matrix, radii: np.ndarray) -> np.ndarray:
    """Largest first, without those whose centre lies in a detector that was kept."""
    holds = _squared_distances(candidates, candidates) < radii[:, None] ** 2
    is_free, kept = np.ones(len(radii), bool), list[int]()
    for index in np.argsort(-radii, kind="stable").tolist():
        if is_free[index] and len(kept) < _KEPT:
            kept.append(index)
            is_free &= ~holds[index]
    return np.array(kept)


def _squared_distances(points: Matrix, others: Matrix) -> np.ndarray:
    return np.asarray(sum(np.square(mine[:, None] - theirs) for mine, theirs in zip(points.T, others.T, strict=True)))
