"""Small trees: every node is decided for every row, from the leaves up. That is more work, but it runs on vectors."""

import numpy as np

from redshank.native.jit import Array, Record, inlined, kernel

# A step leaves its subtree's answers in `slot`. It finds those of a child that is no leaf in a slot one level down.
STEP = np.dtype(
    [
        ("column", np.int32),
        ("threshold", np.float32),
        ("slot", np.int32),
        ("left_slot", np.int32),
        ("right_slot", np.int32),
        ("left_answer", np.float32),
        ("right_answer", np.float32),
        ("target", np.int32),  # the output that a root adds to
    ]
)
NONE = -1
TILE = 512
STRIDE = TILE + 16  # so that the columns do not compete for the same lines of the cache


@kernel
def sweep(
    numbers: Array, hot: Array, inputs: Array, lines: Array, steps: Array, sums: Array, tile: Array, slots: Array
) -> None:
    """Add each tree's answer to `sums`, which has a line for each output. `tile` and `slots` are room to work in.

    `inputs` gives the input for each line of the tile, and `lines` the reverse.
    """
    for first in range(0, sums.shape[1], TILE):
        count = min(TILE, sums.shape[1] - first)
        _fill(tile, numbers, inputs, first, count)
        for category in range(len(hot)):
            places = hot[category, first:]
            for row in range(count):
                tile[lines[places[row]], row] = 1
        for index in range(len(steps)):
            step = steps[index]
            _decide(step, tile[step.column], slots, count)
            if step.target != NONE:
                answers, totals = slots[step.slot], sums[step.target, first : first + count]
                for row in range(count):
                    totals[row] += answers[row]


@inlined
def _fill(tile: Array, numbers: Array, inputs: Array, first: int, count: int) -> None:
    for line in range(len(inputs)):
        values = tile[line]
        if inputs[line] < len(numbers):
            source = numbers[inputs[line], first:]
            for row in range(count):
                values[row] = source[row]
        else:
            for row in range(count):
                values[row] = 0


@inlined
def _decide(step: Record, values: Array, slots: Array, count: int) -> None:
    threshold, left, right = step.threshold, step.left_answer, step.right_answer
    answers, lefts, rights = slots[step.slot], slots[step.left_slot], slots[step.right_slot]
    if step.left_slot == NONE and step.right_slot == NONE:
        for row in range(count):
            answers[row] = right if values[row] > threshold else left
    elif step.left_slot == NONE:
        for row in range(count):
            below = rights[row]
            answers[row] = below if values[row] > threshold else left
    elif step.right_slot == NONE:
        for row in range(count):
            below = lefts[row]
            answers[row] = right if values[row] > threshold else below
    else:
        for row in range(count):
            low, high = lefts[row], rights[row]
            answers[row] = high if values[row] > threshold else low
