"""Weights that keep a classifier from ignoring its rare classes."""

from typing import Literal, TypeAlias

import numpy as np

from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix

ClassWeight: TypeAlias = Literal["balanced", "none"]

_POWER = 0.5


def row_weights(codes: np.ndarray, class_weight: ClassWeight = "balanced") -> Matrix:
    """A weight for each row, with a mean of 1."""
    weights = np.bincount(codes)[codes] ** (-_POWER if class_weight == "balanced" else 0.0)
    return floats(weights / weights.mean())
