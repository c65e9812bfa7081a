"""Picks each row's nearest points."""

import numpy as np

from redshank.native.jit import Array, helper, kernel

_STRIDE = 32


@kernel
def pick_nearest(rows: Array, points: Array, ranks: Array, bars: Array, indices: Array, distances: Array) -> None:
    """Fill in the points of lowest rank for each row, and their distances. Enough ranks lie under the row's bar.

    Ranks come from a matrix product, which rounds away short distances, so those of the chosen are measured again.
    """
    for row in range(len(rows)):
        _keep_lowest(ranks[row], bars[row], indices[row], distances[row])
        for place in range(indices.shape[1]):
            point, total = points[indices[row, place]], 0.0
            for column in range(len(point)):
                total += (rows[row, column] - point[column]) ** 2
            distances[row, place] = np.sqrt(total)


@helper
def _keep_lowest(ranks: Array, first_bar: float, indices: Array, lowest: Array) -> None:
    for place in range(len(indices)):
        indices[place], lowest[place] = 0, first_bar
    for first in range(0, len(ranks), _STRIDE):
        # Few strides hold a candidate, and this test has no branch, so it runs on vectors.
        stride, bar, candidates = ranks[first : first + _STRIDE], lowest[-1], np.int32(0)
        for offset in range(len(stride)):
            candidates = np.int32(candidates + np.int32(stride[offset] < bar))
        if candidates:
            for offset in range(len(stride)):
                if stride[offset] < lowest[-1]:
                    place = len(indices) - 1
                    while place and stride[offset] < lowest[place - 1]:
                        indices[place], lowest[place] = indices[place - 1], lowest[place - 1]
                        place -= 1
                    indices[place], lowest[place] = first + offset, stride[offset]
