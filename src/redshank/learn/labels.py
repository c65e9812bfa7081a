"""From labels to class codes, with 0 for the benign class."""

import warnings
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_consistent_length, column_or_1d

from redshank.schema.dataset import benign_candidates, is_label_name
from redshank.schema.errors import DataError
from redshank.schema.wording import listed


def coded(labels: Any, frame: pl.DataFrame, normal: object, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The classes with the benign one first, and each row's index among them."""
    if labels is None:
        return np.array(["normal"]), np.zeros(len(frame), np.int64)
    labels = column_or_1d(labels, warn=True)
    check_consistent_length(frame, labels)
    classes, codes = distinct(labels)
    wanted = benign_candidates(classes) if normal is None else [normal]
    if normal is not None and normal not in classes:
        raise DataError(f"no row has the benign class {normal!r}; the labels are {listed(classes.tolist())}")
    if len(wanted) > 1:
        raise DataError(f"it is unclear which class is benign; set `normal` to one of {listed(wanted)}")
    if not wanted:
        notes.append(f"no class has a usual benign name, so {str(classes[0])!r} counts as benign; set `normal`")
    benign = int(np.flatnonzero(classes == wanted[0])[0]) if wanted else 0
    order = np.array([benign, *(index for index in range(len(classes)) if index != benign)])
    return classes[order], np.argsort(order)[codes]


def distinct(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise DataError("some labels are missing, or they mix text with numbers") from None


def without_labels(frame: pl.DataFrame) -> pl.DataFrame:
    labels = list(filter(is_label_name, frame.columns))
    if len(labels) == frame.width:
        raise DataError("every column looks like a label, so there is nothing to learn from")
    if labels:
        warnings.warn(f"left out {listed(labels)}, which looks like a label", stacklevel=3)
    return frame.drop(labels)
