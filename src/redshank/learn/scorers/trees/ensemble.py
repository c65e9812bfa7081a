"""Any number of trees, whose answers are added up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from redshank.learn.columns import Columns
from redshank.learn.scorers.scorer import Matrix, Scorer, require, require_array, require_indices
from redshank.learn.scorers.trees.layouts import Sweep, Walk, fastest_layout
from redshank.native.jit import Array

_MOST_OUTPUTS, _LARGEST_ANSWER = 1024, 1e12


def _softmax(sums: Array, _trees: int) -> Array:
    # NumPy is slow along a short last axis, so this goes output by output.
    odds: Array = np.exp(sums - reduce(np.maximum, sums.T)[:, None])
    odds /= reduce(np.add, odds.T)[:, None].copy()
    return odds


_LINKS: dict[str, Callable[[Array, int], Array]] = {
    "mean": lambda sums, trees: sums / trees,
    "softmax": _softmax,
    "isolation": lambda sums, trees: np.exp2(-sums / trees),
}


@dataclass(frozen=True)
class Trees(Scorer):
    """A row goes to a node's left child unless its input is above the threshold. The right child is the next node."""

    roots: Array  # for each tree
    targets: Array  # for each tree, the first output that it adds to
    inputs: Array  # for each node
    thresholds: Array  # for each node
    lefts: Array  # for each node; a leaf names itself
    choices: Array  # for each node, its row of `answers`
    answers: Array
    link: str  # from the sums to the outputs

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        return self.of_columns(Columns.of(rows))

    def of_columns(self, columns: Columns) -> NDArray[np.float64]:
        sums = self._layout.sums(columns, self._outputs)
        return _LINKS[self.link](sums, len(self.roots))

    def check(self, inputs: int) -> int:
        require(self.link in _LINKS, "the trees have an unknown link")
        require_array("trees' thresholds", self.thresholds, np.float32, None)
        require_array("trees' answers", self.answers, np.float64, None, None)
        require(np.abs(self.answers).max() <= _LARGEST_ANSWER, "the trees' answers are too large")
        require(self.link == "softmax" or self.answers.min() >= 0, "the trees' answers are negative")
        nodes = len(self.thresholds)
        require_indices("trees' roots", self.roots, None, nodes)
        require_indices("trees' outputs", self.targets, len(self.roots), _MOST_OUTPUTS)
        require_indices("trees' inputs", self.inputs, nodes, inputs)
        require_indices("trees' children", self.lefts, nodes, nodes)
        require_indices("trees' leaves", self.choices, nodes, len(self.answers))
        lefts = self.lefts[~self.is_leaf]
        parents = np.bincount(np.concatenate([self.roots, lefts, lefts + 1]), minlength=nodes)
        downwards = (self.lefts >= np.arange(nodes)).all()
        require(downwards and len(parents) == nodes and (parents == 1).all(), "the nodes do not form trees")
        require(self._outputs <= _MOST_OUTPUTS, "the trees have too many outputs")
        return self._outputs

    @property
    def _outputs(self) -> int:
        return int(self.targets.max() + self.answers.shape[1])

    @property
    def is_leaf(self) -> Array:
        return np.equal(self.lefts, np.arange(len(self.lefts)))

    @cached_property
    def _layout(self) -> Walk | Sweep:
        return fastest_layout(self)
