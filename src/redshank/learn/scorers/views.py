"""Scorers that give another view of the rows, for the next layer of a `Network` to measure distances in."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.scorers.products import check_numbers, in_blocks, squared_norms
from redshank.learn.scorers.ranks.counting import append_ranks
from redshank.learn.scorers.scorer import Matrix, Scorer, require

_MOST_QUANTILES = 1 << 10


@dataclass(frozen=True)
class WithRanks(Scorer):
    """The inputs, followed by the rank from 0 to 1 of each of the first few among its `quantiles`."""

    quantiles: Matrix  # (ranked inputs, quantiles)

    def __call__(self, rows: Matrix) -> Matrix:
        widened = np.empty((len(rows), rows.shape[1] + len(self.quantiles)), np.float32)
        append_ranks(rows, np.ascontiguousarray(self.quantiles), widened)
        return widened

    def check(self, inputs: int) -> int:
        ranked, count = check_numbers("quantiles", self.quantiles, None, None)
        require(ranked <= inputs and count <= _MOST_QUANTILES, "there are too many quantiles")
        return inputs + ranked


@dataclass(frozen=True)
class Projection(Scorer):
    """A run of inputs along orthonormal axes, and last the length of what those axes miss. Each has its own scale."""

    first: int  # where the run starts
    centre: Matrix
    axes: Matrix  # (inputs of the run, axes)
    scales: Matrix

    def __call__(self, rows: Matrix) -> np.ndarray:
        return in_blocks(self._project, rows[:, self.first : self.first + len(self.centre)])

    def _project(self, block: Matrix) -> np.ndarray:
        missed = block - self.centre
        along = missed @ self.axes
        missed -= along @ self.axes.T
        view: Matrix = np.column_stack([along, np.sqrt(squared_norms(missed))]) * self.scales
        return view

    def check(self, inputs: int) -> int:
        (width,) = check_numbers("centre's coordinates", self.centre, None)
        _, axes = check_numbers("axes", self.axes, width, None)
        check_numbers("scales", self.scales, axes + 1)
        require(0 <= self.first <= inputs - width, "a projection reads inputs that do not exist")
        require(axes <= width and np.abs(self.axes).max() < 2, "the axes are not orthonormal")
        return axes + 1
