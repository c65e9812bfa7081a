"""What the scorers that multiply matrices share."""

from collections.abc import Callable

import numpy as np

from redshank.learn.scorers.scorer import Matrix

MOST_PRODUCTS = 1 << 24
"""The most multiplications that one matrix may cost for each row."""

_BLOCK_ROWS = 192  # the products stay in the cache, and every BLAS tile size divides it
_LARGEST = 1e12  # its square, summed over a row, still fits 32 bits


def in_blocks(compute: Callable[[Matrix], np.ndarray], rows: Matrix, spare: int = 0) -> np.ndarray:
    """Compute on blocks of one shape, with `spare` further columns of ones.

    BLAS rounds differently for each shape, which would make a row's score depend on the size of its batch.
    """
    block = np.ones((_BLOCK_ROWS, rows.shape[1] + spare), np.float32)
    results = []
    for first in range(0, max(len(rows), 1), _BLOCK_ROWS):
        part = rows[first : first + _BLOCK_ROWS]
        block[: len(part), : rows.shape[1]] = part
        results.append(compute(block)[: len(part)])
    return np.concatenate(results)


def check_numbers(name: str, array: object, *shape: int | None) -> tuple[int, ...]:
    """The shape of an array of modest 32-bit floats. None stands for any length above 0."""
    if not isinstance(array, np.ndarray) or array.dtype != np.float32 or array.ndim != len(shape):
        raise ValueError(f"the {name} are not a {len(shape)}-dimensional array of 32-bit floats")
    if not array.size or any(wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)):
        raise ValueError(f"the {name} have the wrong shape, {array.shape}")
    if array.size > MOST_PRODUCTS:
        raise ValueError(f"there are too many {name}")
    if not np.abs(array).max() <= _LARGEST:
        raise ValueError(f"the {name} hold a number that is missing or too large")
    return array.shape


def floats(values: object) -> Matrix:
    return np.ascontiguousarray(values, np.float32)


def squared_norms(rows: Matrix) -> Matrix:
    norms: Matrix = np.einsum("ij,ij->i", rows, rows)
    return norms
