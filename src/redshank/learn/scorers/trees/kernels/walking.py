"""Large trees: a row walks down a team of trees at once, so that the processor waits for several nodes together."""

import numpy as np

from redshank.native.jit import Array, inlined, kernel

NODE = np.dtype([("input", np.uint32), ("threshold", np.uint32), ("left", np.uint32), ("answer", np.uint32)])
TEAM = 10


@kernel
def sort_keys(values: Array, keys: Array) -> None:
    """Integers in the same order as the floats. The processor compares those in half the time."""
    for index in range(len(values)):
        bits = np.float32(values[index] + np.float32(0)).view(np.int32)  # adding zero turns -0 into 0
        keys[index] = bits ^ ((bits >> 31) | 0x80000000)


@kernel
def walk(rows: Array, nodes: Array, teams: Array, targets: Array, answers: Array, sums: Array) -> None:
    """Add each tree's answer to `sums`. A team is a line of roots whose trees add to the same outputs.

    The rows and the thresholds are sort keys.
    """
    for team in range(len(teams)):
        for row in range(len(rows)):
            leaves = _leaves(rows[row], nodes, teams[team])
            totals = sums[row, targets[team] :]
            for output in range(answers.shape[1]):
                total = 0.0
                for leaf in leaves:
                    total += answers[nodes[leaf].answer, output]
                totals[output] += total


@inlined
def _leaves(row: Array, nodes: Array, roots: Array) -> tuple[np.uint32, ...]:
    """A leaf leads to itself and any other node onwards, so all have arrived once their sum stands still."""
    a, b, c, d, e = roots[0], roots[1], roots[2], roots[3], roots[4]
    f, g, h, i, j = roots[5], roots[6], roots[7], roots[8], roots[9]
    before = np.uint64(0)
    while True:
        a, b, c, d = _step(row, nodes, a), _step(row, nodes, b), _step(row, nodes, c), _step(row, nodes, d)
        e, f, g, h = _step(row, nodes, e), _step(row, nodes, f), _step(row, nodes, g), _step(row, nodes, h)
        i, j = _step(row, nodes, i), _step(row, nodes, j)
        after = np.uint64(a + b + c + d + e + f + g + h + i + j)
        if after == before:
            return a, b, c, d, e, f, g, h, i, j
        before = after


@inlined
def _step(row: Array, nodes: Array, place: np.uint32) -> np.uint32:
    node = nodes[place]
    return np.uint32(node.left + (row[node.input] > node.threshold))
