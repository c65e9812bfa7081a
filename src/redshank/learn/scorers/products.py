"""What the scorers that multiply matrices share."""

from collections.abc import Callable

import numpy as np

from redshank.learn.scorers.scorer import Matrix, require, require_array

_MOST_NUMBERS = 1 << 24  # each costs a multiplication for every row
_BLOCK_ROWS = 192  # the products stay in the cache, and every BLAS tile size divides it
_LARGEST = 1e12  # its square, summed over a row, still fits 32 bits


def in_blocks(compute: Callable[[Matrix], np.ndarray], rows: Matrix, spare: int = 0) -> np.ndarray:
    """Compute on blocks of one shape, with `spare` further columns of ones.

    BLAS takes another route for each shape. With one shape, a row's batch can change only the last bit of a product.
    """
    block = np.ones((_BLOCK_ROWS, rows.shape[1] + spare), np.float32)
    results = []
    for first in range(0, max(len(rows), 1), _BLOCK_ROWS):
        part = rows[first : first + _BLOCK_ROWS]
        block[: len(part), : rows.shape[1]] = part
        results.append(compute(block)[: len(part)])
    return np.concatenate(results)


def check_numbers(name: str, array: Matrix, *shape: int | None) -> tuple[int, ...]:
    """The shape of an array of modest 32-bit floats. None stands for any length above 0."""
    require_array(name, array, np.float32, *shape)
    require(array.size <= _MOST_NUMBERS, f"there are too many {name}")
    require(np.abs(array).max() <= _LARGEST, f"the {name} are too large")
    return array.shape


def floats(values: object) -> Matrix:
    return np.ascontiguousarray(values, np.float32)


def squared_norms(rows: Matrix) -> Matrix:
    norms: Matrix = np.einsum("ij,ij->i", rows, rows)
    return norms
