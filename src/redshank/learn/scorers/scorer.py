"""What every scorer offers."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]
"""Encoded rows: C-contiguous and finite."""


class Scorer(ABC):
    """A frozen dataclass whose fields are arrays, numbers, strings, scorers or tuples of scorers.

    That is all that a model file can hold. A row's outputs never depend on the other rows of its batch.
    """

    @abstractmethod
    def __call__(self, rows: Matrix) -> NDArray[np.floating]:
        """Outputs of shape (rows, outputs)."""

    @abstractmethod
    def check(self, inputs: int) -> int:
        """Return the number of outputs. Raise ValueError unless it is safe and quick to call on rows of this width.

        A model file may be hostile, and kernels do not check their indices.
        """
