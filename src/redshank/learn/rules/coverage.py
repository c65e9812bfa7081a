"""What a whole population of candidate rules covers."""

import numpy as np
from numpy.typing import NDArray

from redshank.learn.rules.counting.kernels import count, fill
from redshank.learn.rules.table import Boxes, Table


class Coverage:
    """Holds a bit set of the rows under each level of each field. Every class starts at a new word."""

    def __init__(self, table: Table) -> None:
        self.table, self._sizes = table, table.sizes
        words = -(-table.class_sizes // 64)
        self._ends, self._firsts = np.cumsum(words), np.cumsum([0, *(self._sizes + 1)])
        padding = 64 * words - table.class_sizes
        places = np.empty(len(table.codes), np.int64)
        places[np.argsort(table.codes, kind="stable")] = np.arange(len(places))
        self._below = np.zeros((self._firsts[-1], self._ends[-1]), np.uint64)
        fill(table.levels, places + (np.cumsum(padding) - padding)[table.codes], self._firsts, self._below)

    def __call__(self, boxes: Boxes) -> NDArray[np.int64]:
        """By box and class, the rows inside."""
        low, high = (np.ascontiguousarray(np.minimum(np.maximum(each, 0), self._sizes), np.int64) for each in boxes)
        counts = np.empty((len(low), len(self._ends)), np.int64)
        count(self._below, self._firsts, self._ends, low, high, np.empty(self._ends[-1], np.uint64), counts)
        return counts
