"""What every scorer offers."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from redshank.learn.columns import Columns

Matrix: TypeAlias = NDArray[np.float32]
"""Encoded rows: C-contiguous and finite."""


class Scorer(ABC):
    """A frozen dataclass whose fields are arrays, numbers, strings, scorers or tuples of scorers.

    That is all that a model file can hold. A row's outputs never depend on the other rows of its batch.
    """

    @abstractmethod
    def __call__(self, rows: Matrix) -> NDArray[np.floating]:
        """Outputs of shape (rows, outputs)."""

    def of_columns(self, columns: Columns) -> NDArray[np.floating]:
        """The same outputs. A scorer that reads column by column overrides this, and saves making the matrix."""
        return self(columns.rows())

    @abstractmethod
    def check(self, inputs: int) -> int:
        """Return the number of outputs. Raise ValueError unless it is safe and quick to call on rows of this width.

        A model file may be hostile, and kernels do not check their indices.
        """


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def require_array(name: str, array: NDArray[Any], dtype: type, *shape: int | None) -> None:
    """The array is finite and has this type and shape, in which None stands for any length but zero."""
    fits = array.ndim == len(shape) and all(
        length > 0 if wanted is None else length == wanted for length, wanted in zip(array.shape, shape, strict=True)
    )
    require(fits and array.dtype == dtype, f"the {name} have the wrong type or shape")
    require(np.isfinite(array).all(), f"the {name} are not all finite")


def require_indices(name: str, array: NDArray[Any], length: int | None, below: int) -> None:
    require_array(name, array, np.int32, length)
    require(((array >= 0) & (array < below)).all(), f"the {name} are out of range")
