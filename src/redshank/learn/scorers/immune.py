"""Detectors that cover what is not self, and cells that sum signals over a host's rows."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.history import MOST_EARLIER, window_width
from redshank.learn.scorers.products import check_numbers, in_blocks
from redshank.learn.scorers.scorer import Matrix, Scorer, require, require_indices

_MOST_CELLS, _MOST_CLASSES, _MOST_PLACES = 64, 1 << 12, 1 << 17
_STRONGEST_SIGNAL = 30


@dataclass(frozen=True)
class Spheres(Scorer):
    """The sum of a row's depths in the spheres that hold it; below 0 outside them all. Each sees only a few inputs."""

    inputs: np.ndarray  # by axis and sphere
    centres: Matrix  # likewise
    radii: Matrix
    bounds: Matrix  # the lowest and highest value of each input; a row beyond them counts as at the edge

    def __call__(self, rows: Matrix) -> np.ndarray:
        return in_blocks(self._depths, np.clip(rows, *self.bounds))[:, None]

    def _depths(self, block: Matrix) -> np.ndarray:
        columns = np.ascontiguousarray(block.T)
        squares = np.zeros((len(self.radii), len(block)), np.float32)
        for inputs, centres in zip(self.inputs, self.centres, strict=True):
            gaps = columns[inputs]
            gaps -= centres[:, None]
            squares += np.square(gaps, out=gaps)
        depths = self.radii[:, None] - np.sqrt(squares, out=squares)
        return np.asarray(np.maximum(depths, 0).sum(axis=0) + np.minimum(depths.max(axis=0), 0))

    def check(self, inputs: int) -> int:
        shape = check_numbers("centres", self.centres, None, *check_numbers("radii", self.radii, None))
        require(self.inputs.shape == shape and self.inputs.size <= _MOST_PLACES, "the spheres' inputs do not fit")
        require_indices("spheres' inputs", self.inputs.ravel(), None, inputs)
        check_numbers("bounds", self.bounds, 2, inputs)
        return 1


@dataclass(frozen=True)
class Cells(Scorer):
    """Class probabilities, where that of an attack is the share of cells that present the row in a mature context.

    Each cell has sampled the host's latest rows, as far back as it took for their signals to reach its threshold.
    """

    weights: Matrix  # from inputs to the evidence for each class, the benign one first
    biases: Matrix
    thresholds: Matrix
    suppression: float  # how much a safe signal outweighs a danger signal
    earlier: int

    def __call__(self, rows: Matrix) -> np.ndarray:
        width = len(self.weights)
        steps = rows.reshape(len(rows), self.earlier + 1, rows.shape[1] // (self.earlier + 1))[:, ::-1]
        evidence = steps[..., :width] @ self.weights.astype(np.float64) + self.biases
        attack = np.logaddexp.reduce(evidence[..., 1:], axis=2)
        odds = (attack - evidence[..., 0]).clip(-_STRONGEST_SIGNAL, _STRONGEST_SIGNAL)
        is_there = steps[..., width] if self.earlier else 1
        danger, safe = np.logaddexp(0, odds) * is_there, np.logaddexp(0, -odds) * is_there
        is_sampled = (np.cumsum(danger + safe, axis=1) - danger - safe)[..., None] < self.thresholds
        balance = ((danger - self.suppression * safe)[..., None] * is_sampled).sum(axis=1)
        mature = np.exp(-np.logaddexp(0, -balance)).mean(axis=1, keepdims=True)  # softly, so that scores seldom tie
        return np.hstack([1 - mature, mature * np.exp(evidence[:, 0, 1:] - attack[:, :1])])

    def check(self, inputs: int) -> int:
        width, classes = check_numbers("weights", self.weights, None, None)
        check_numbers("biases", self.biases, classes)
        require(
            0 <= self.earlier <= MOST_EARLIER and window_width(width, self.earlier) == inputs, "the cells do not fit"
        )
        is_modest = check_numbers("thresholds", self.thresholds, None)[0] <= _MOST_CELLS and 0 < self.suppression <= 100
        require(is_modest and 2 <= classes <= _MOST_CLASSES, "the cells' settings are out of range")
        return classes
