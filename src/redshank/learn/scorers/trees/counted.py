"""One tree that is read as rules, with where the held-out rows fell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redshank.learn.scorers.scorer import Matrix, require, require_indices
from redshank.learn.scorers.trees.ensemble import Trees
from redshank.native.jit import Array


@dataclass(frozen=True)
class CountedTree(Trees):
    held_leaves: Array  # for each held-out row
    held_classes: Array

    @classmethod
    def of(cls, tree: Trees, rows: Matrix, codes: Array) -> "CountedTree":
        leaves = np.zeros(len(rows), np.int32)
        for moving, nodes in descents(tree, rows):
            leaves[moving] = nodes
        parts = {name: getattr(tree, name) for name in Trees.__dataclass_fields__}
        return cls(**parts, held_leaves=leaves, held_classes=codes.astype(np.int32))

    def check(self, inputs: int) -> int:
        classes = super().check(inputs)
        require_indices("held-out rows' leaves", self.held_leaves, None, len(self.lefts))
        require_indices("held-out rows' classes", self.held_classes, len(self.held_leaves), classes)
        require(self.is_leaf[self.held_leaves].all(), "a held-out row is not in a leaf")
        return classes


def descents(tree: Trees, rows: Matrix) -> Iterator[tuple[Array, Array]]:
    """Level by level, the rows that get this far and the node of each."""
    moving, nodes, is_split = np.arange(len(rows)), np.zeros(len(rows), np.int32), ~tree.is_leaf
    while len(moving):
        yield moving, nodes
        moving, nodes = moving[is_split[nodes]], nodes[is_split[nodes]]
        nodes = tree.lefts[nodes] + (rows[moving, tree.inputs[nodes]] > tree.thresholds[nodes])
