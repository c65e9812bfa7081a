"""Tables as dictionaries of equally long arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Table = dict[str, Array]


def take(table: Table, rows: Array | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def join(tables: Sequence[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def unfold(counts: Array) -> tuple[Array, Array]:
    """Give each of `counts.sum()` items its group and its position in it: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]
