"""Counts values by class."""

from redshank.native.jit import Array, kernel


@kernel
def tally(values: Array, rows: Array, is_positive: Array, weights: Array, totals: Array) -> None:
    """Add the weight of each of `rows` to `totals[is_positive, column, value]`. The weights go with `rows`."""
    for column in range(len(values)):
        for place in range(len(rows)):
            totals[1 if is_positive[place] else 0, column, values[column, rows[place]]] += weights[place]
