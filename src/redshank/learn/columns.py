"""Encoded rows in the compact form that the encoder makes, which some scorers read faster than a matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from redshank.learn.taming.kernels import lay_out


class Columns(NamedTuple):
    numbers: NDArray[np.float32]  # a line for each of the first inputs
    hot: NDArray[np.uint32]  # a line for each category: the input that is 1, where its others are 0
    width: int

    @classmethod
    def of(cls, rows: NDArray[np.float32]) -> "Columns":
        return cls(np.asarray(rows, np.float32).T, np.empty((0, len(rows)), np.uint32), rows.shape[1])

    @property
    def length(self) -> int:
        return int(self.numbers.shape[1])

    def rows(self, part: slice = slice(None)) -> NDArray[np.float32]:
        numbers = self.numbers[:, part]
        if len(numbers) == self.width and numbers.flags.f_contiguous:
            return numbers.T
        rows = np.empty((numbers.shape[1], self.width), np.float32)
        lay_out(np.ascontiguousarray(numbers), np.ascontiguousarray(self.hot[:, part]), rows)
        return rows
