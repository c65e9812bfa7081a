"""Scorers that compare a row with its nearest stored points."""

from dataclasses import dataclass

import numpy as np

from redshank.learn.scorers.nearest.picking import pick_nearest
from redshank.learn.scorers.products import check_numbers, floats, in_blocks, squared_norms
from redshank.learn.scorers.scorer import Matrix, Scorer, require, require_indices

MOST_NEIGHBOURS = 256
_MOST_POINTS, _MOST_CLASSES = 1 << 17, 1 << 12
_FEW_NEIGHBOURS = 32


def nearest(rows: Matrix, points: Matrix, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each row's `count` nearest points, nearest first, and the distances to them."""
    # Times (row, 1), this gives the squared distance less |row|², which ranks the points alike.
    expanded, points = floats(np.vstack([-2 * points.T, squared_norms(points)])), floats(points)

    def search(block: Matrix) -> np.ndarray:
        indices, distances = np.empty((len(block), count), np.int32), np.empty((len(block), count), np.float32)
        ranks = block @ expanded
        pick_nearest(block, points, ranks, _bars(ranks, count), indices, distances)
        return np.stack([indices, distances], axis=1)

    found = in_blocks(search, rows, spare=1)
    return found[:, 0].astype(np.intp), found[:, 1]


def _bars(ranks: Matrix, count: int) -> Matrix:
    """Just over each row's last wanted rank. For many neighbours, that saves keeping all the passing ones in order."""
    if count <= _FEW_NEIGHBOURS:
        return np.full(len(ranks), np.inf, np.float32)
    return floats(np.nextafter(np.partition(ranks, count - 1)[:, count - 1], np.float32(np.inf)))


@dataclass(frozen=True)
class NeighbourDistance(Scorer):
    """The mean, over the `count` nearest points, of the distance to the point plus its penalty."""

    points: Matrix
    count: int
    penalties: Matrix
    leave_self_out: bool = False  # a row that is one of the points is not its own neighbour

    def __call__(self, rows: Matrix) -> np.ndarray:
        spare = self.leave_self_out and self.count < len(self.points)
        indices, distances = nearest(rows, self.points, self.count + bool(spare))
        costs: np.ndarray = distances + self.penalties[indices]
        if spare:
            costs = np.where(distances[:, :1] == 0, costs[:, 1:], costs[:, :-1])
        return costs.mean(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def check(self, inputs: int) -> int:
        check_numbers("penalties", self.penalties, _check_points(self.points, self.count, inputs))
        return 1


@dataclass(frozen=True)
class RelativeDistance(Scorer):
    """The distance to the nearest point, as a multiple of that point's radius."""

    points: Matrix
    radii: Matrix

    def __call__(self, rows: Matrix) -> np.ndarray:
        indices, distances = nearest(rows, self.points, 1)
        return distances / self.radii[indices]  # type: ignore[no-any-return]

    def check(self, inputs: int) -> int:
        check_numbers("radii", self.radii, _check_points(self.points, 1, inputs))
        require(self.radii.min() >= 1e-12, "the radii must be above 0, by enough to divide by")
        return 1


@dataclass(frozen=True)
class NeighbourVote(Scorer):
    """Each class's share of the `count` nearest points, where a vote weighs the inverse of its distance."""

    points: Matrix
    count: int
    codes: np.ndarray  # each point's class
    classes: int

    def __call__(self, rows: Matrix) -> np.ndarray:
        indices, distances = nearest(rows, self.points, self.count)
        votes = np.zeros((len(rows), self.classes))
        np.add.at(votes, (np.arange(len(rows))[:, None], self.codes[indices]), 1 / np.maximum(distances, 1e-9))
        return votes / votes.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def check(self, inputs: int) -> int:
        points = _check_points(self.points, self.count, inputs)
        require(0 < self.classes <= _MOST_CLASSES, f"there must be 1 to {_MOST_CLASSES:,} classes")
        require_indices("classes of the points", self.codes, points, self.classes)
        return self.classes


def _check_points(points: Matrix, count: int, inputs: int) -> int:
    stored, _ = check_numbers("points", points, None, inputs)
    require(stored <= _MOST_POINTS, "there are too many points")
    most = min(stored, MOST_NEIGHBOURS)
    require(0 < count <= most, f"the number of neighbours must lie between 1 and {most}")
    return stored
