"""Places values among quantiles."""

import numpy as np

from redshank.native.jit import Array, kernel


@kernel
def append_ranks(rows: Array, quantiles: Array, widened: Array) -> None:
    """Copy each row, and add the share of each column's quantiles that lie below its value. A tie counts half."""
    for row in range(len(rows)):
        given, written = rows[row], widened[row]
        for column in range(len(given)):
            written[column] = given[column]
        for column in range(len(quantiles)):
            # Comparing with all of them runs on vectors, and beats a binary search.
            value, marks, halves = given[column], quantiles[column], np.int32(0)
            for place in range(len(marks)):
                halves = np.int32(halves + np.int32(marks[place] < value) + np.int32(marks[place] <= value))
            written[len(given) + column] = np.float32(halves) / np.float32(2 * len(marks))
