"""The two ways to add up trees' answers, each with the layout that its kernel reads."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from redshank.learn.columns import Columns
from redshank.learn.scorers.trees.kernels import sweeping, walking
from redshank.native.jit import Array

if TYPE_CHECKING:
    from redshank.learn.scorers.trees.ensemble import Trees

_MOST_SWEPT_PER_TREE, _MOST_SWEPT = 256, 1 << 19  # nodes; beyond the first, walking is faster
_DEEPEST_SWEPT = 64
_LAST_KEY = 2**32 - 1
_WALKED_ROWS = 1024  # at a time, so that they stay in the cache


def fastest_layout(trees: "Trees") -> "Walk | Sweep":
    small = len(trees.lefts) <= min(_MOST_SWEPT_PER_TREE * len(trees.roots), _MOST_SWEPT)
    return Sweep(trees) if small and trees.answers.shape[1] == 1 and _is_shallow(trees) else Walk(trees)


def _is_shallow(trees: "Trees") -> bool:
    level, splits = trees.roots, ~trees.is_leaf
    for _ in range(_DEEPEST_SWEPT):
        lefts = trees.lefts[level[splits[level]]]
        level = np.concatenate([lefts, lefts + 1])
    return not len(level)


class Walk:
    def __init__(self, trees: "Trees") -> None:
        # One more leaf, which answers zero, fills up the teams.
        filler = len(trees.lefts)
        self._nodes = nodes = np.empty(filler + 1, walking.NODE)
        nodes["input"], nodes["left"] = np.append(trees.inputs, 0), np.append(trees.lefts, filler)
        nodes["threshold"] = np.append(np.where(trees.is_leaf, _LAST_KEY, _keys(trees.thresholds)), _LAST_KEY)
        nodes["answer"] = np.append(trees.choices, len(trees.answers))
        self._answers = np.pad(trees.answers, ((0, 1), (0, 0)))
        groups = {target: trees.roots[trees.targets == target] for target in np.unique(trees.targets)}
        teams = [np.append(roots, [filler] * (-len(roots) % walking.TEAM)) for roots in groups.values()]
        self._teams = np.concatenate(teams).astype(np.uint32).reshape(-1, walking.TEAM)
        self._targets = np.repeat(list(groups), [len(each) // walking.TEAM for each in teams])

    def sums(self, columns: Columns, outputs: int) -> Array:
        sums = np.zeros((columns.length, outputs))
        for first in range(0, columns.length, _WALKED_ROWS):
            part = slice(first, first + _WALKED_ROWS)
            rows = _keys(columns.rows(part))
            walking.walk(rows, self._nodes, self._teams, self._targets, self._answers, sums[part])
        return sums


def _keys(values: Array) -> Array:
    keys = np.empty(values.shape, np.uint32)
    walking.sort_keys(values.ravel(), keys.ravel())
    return keys


class Sweep:
    def __init__(self, trees: "Trees") -> None:
        lefts = trees.lefts.tolist()
        order = [step for root in trees.roots.tolist() for step in _children_first(lefts, root, 0)]
        nodes, slots = np.array(order).T
        self._steps = steps = np.empty(len(nodes), sweeping.STEP)
        self._inputs, steps["column"] = np.unique(trees.inputs[nodes], return_inverse=True)
        steps["threshold"], steps["slot"] = trees.thresholds[nodes], slots
        for side, name in enumerate(("left", "right")):
            children = trees.lefts[nodes] + side * ~trees.is_leaf[nodes]  # a root may be a leaf
            steps[f"{name}_slot"] = np.where(trees.is_leaf[children], sweeping.NONE, _slot_below(slots) + side)
            steps[f"{name}_answer"] = trees.answers[trees.choices[children], 0]
        steps["target"] = sweeping.NONE
        steps["target"][slots == 0] = trees.targets

    def sums(self, columns: Columns, outputs: int) -> Array:
        used = len(self._inputs)
        lines = np.full(columns.width, used, np.uint32)  # inputs that no tree reads share a spare line
        lines[self._inputs] = np.arange(used)
        sums = np.zeros((outputs, columns.length))
        tile, slots = _aligned_lines(used + 1), _aligned_lines(2 * _DEEPEST_SWEPT)
        sweeping.sweep(columns.numbers, columns.hot, self._inputs, lines, self._steps, sums, tile, slots)
        return sums.T


def _children_first(lefts: list[int], node: int, slot: int) -> Iterator[tuple[int, int]]:
    for side, child in enumerate((lefts[node], lefts[node] + 1) if lefts[node] != node else ()):
        if lefts[child] != child:
            yield from _children_first(lefts, child, _slot_below(slot) + side)
    yield node, slot


def _slot_below(slot: Any) -> Any:
    """Each level has two slots, for a left and a right child."""
    return slot // 2 * 2 + 2


def _aligned_lines(count: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load and store."""
    room = np.empty(count * sweeping.STRIDE + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: count * sweeping.STRIDE].reshape(count, sweeping.STRIDE)
