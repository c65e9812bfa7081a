"""Large trees: a row walks down a team of trees at once, so that the processor waits for several nodes together."""

import numpy as np

from redshank.native.jit import Array, inlined, kernel

NODE = np.dtype([("input", np.uint32), ("threshold", np.float32), ("left", np.uint32), ("answer", np.uint32)])
TEAM = 8
_TILE = 512


@kernel
def walk(rows: Array, nodes: Array, teams: Array, targets: Array, answers: Array, sums: Array) -> None:
    """Add each tree's answer to `sums`. A team is a line of roots whose trees add to the same outputs."""
    for first in range(0, len(rows), _TILE):
        for team in range(len(teams)):
            for row in range(first, min(first + _TILE, len(rows))):
                leaves = _leaves(rows[row], nodes, teams[team])
                totals = sums[row, targets[team] :]
                for output in range(answers.shape[1]):
                    total = 0.0
                    for leaf in leaves:
                        total += answers[nodes[leaf].answer, output]
                    totals[output] += total


@inlined
def _leaves(row: Array, nodes: Array, roots: Array) -> tuple[int, ...]:
    """A leaf leads to itself and any other node onwards, so all have arrived once their sum stands still."""
    a, b, c, d, e, f, g, h = roots[0], roots[1], roots[2], roots[3], roots[4], roots[5], roots[6], roots[7]
    while True:
        before = a + b + c + d + e + f + g + h
        a, b, c, d = _step(row, nodes, a), _step(row, nodes, b), _step(row, nodes, c), _step(row, nodes, d)
        e, f, g, h = _step(row, nodes, e), _step(row, nodes, f), _step(row, nodes, g), _step(row, nodes, h)
        if a + b + c + d + e + f + g + h == before:
            return a, b, c, d, e, f, g, h


@inlined
def _step(row: Array, nodes: Array, place: int) -> np.uint32:
    node = nodes[place]
    return np.uint32(node.left + (row[node.input] > node.threshold))
