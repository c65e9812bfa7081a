"""Weights that keep a classifier from ignoring its rare classes."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from redshank.learn.scorers.products import floats
from redshank.learn.scorers.scorer import Matrix
from redshank.learn.settings import Positive
from redshank.schema.errors import DataError

ClassWeight: TypeAlias = Literal["balanced", "none"] | dict[str | int | bool, Positive]

_FEWEST_ROWS = 100  # a smaller class is weighted as one of this size, or its few rows would be learned by heart


def row_weights(codes: np.ndarray, class_weight: ClassWeight = "balanced", labels: Sequence[object] = ()) -> Matrix:
    """A weight for each row, with a mean of 1. As in scikit-learn, a dictionary gives the weights by label."""
    if isinstance(class_weight, dict):
        for name in (name for name in class_weight if name not in labels):
            raise DataError(f"class_weight names {name!r}, and no row has that class")
        weights = np.array([class_weight.get(name, 1.0) for name in labels])[codes]  # type: ignore[call-overload]
    else:
        weights = _balanced(np.bincount(codes))[codes] if class_weight == "balanced" else np.ones(len(codes))
    return floats(weights / weights.mean())


def _balanced(sizes: np.ndarray) -> np.ndarray:
    """Every attack weighs the same in all.

    The benign class, weighted as just one more, would pay with false alarms. So a benign row gets the geometric mean of
    that weight and the average attack row's.
    """
    weights: np.ndarray = 1 / np.maximum(sizes, _FEWEST_ROWS)
    if sizes[1:].any():
        weights[0] = np.sqrt(weights[0] * np.average(weights[1:], weights=sizes[1:]))
    return weights
