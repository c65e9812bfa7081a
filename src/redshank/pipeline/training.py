"""From a table to a fitted model that says what it was trained on."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from redshank.learn.contract import Classifier, Learner
from redshank.learn.model import Model
from redshank.learn.registry import make_detector
from redshank.learn.settings import checked_settings
from redshank.schema.dataset import Dataset
from redshank.schema.errors import DataError, UsageError
from redshank.sources.tables.labels import commonest_first

_OWN_OPTIONS = {"false_alarm_rate": "--false-alarm-rate", "normal": "--normal", "random_state": "--seed"}
_ALTERNATIVE = "choose a detector that needs only benign rows, such as auto or isolation-forest"


def configure(detector: str, false_alarm_rate: float | None, settings: Mapping[str, object], seed: int) -> Learner:
    """Refuses a wrong name or setting, which is better done before any data is read."""
    refuse_own_options(settings)
    learner = make_detector(detector, **settings)
    learner.set_params(
        random_state=seed, **({} if false_alarm_rate is None else {"false_alarm_rate": false_alarm_rate})
    )
    checked_settings(learner)
    return learner


def refuse_own_options(settings: Mapping[str, object], option: str = "--set") -> None:
    for key in settings.keys() & _OWN_OPTIONS.keys():
        raise UsageError(f"{key} is not set with {option}, but with {_OWN_OPTIONS[key]}")


def train_model(
    dataset: Dataset,
    detector: str = "auto",
    false_alarm_rate: float | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
) -> Model:
    learner = configure(detector, false_alarm_rate, settings or {}, seed)
    classes = {} if dataset.labels is None else commonest_first(dataset.labels)
    _require_classes(dataset, classes, detector, needs_attacks=detector != "auto" and isinstance(learner, Classifier))
    learner.set_params(normal=dataset.normal)
    rows = dataset.with_senders() if "history" in learner.get_params() else dataset.features
    rows = dataset.with_ends(rows) if learner.get_params().get("endpoints") else rows
    try:
        model = learner.fit(rows, None if dataset.labels is None else _as_array(dataset.labels)).model_
    except DataError as error:
        raise DataError(f"{dataset.name}: {error}") from None
    data = {
        "name": dataset.name,
        "format": dataset.format,
        "rows": len(dataset.features),
        "classes": classes,
        "left_out": dict(dataset.left_out),
        "sha256": _content_hash(dataset),
    }
    return replace(model, about={**model.about, "data": data})


def _require_classes(dataset: Dataset, classes: Mapping[str, int], detector: str, needs_attacks: bool) -> None:
    if classes and dataset.normal not in classes:
        raise DataError(f"{dataset.name}: it has no benign rows, and every detector needs some")
    if needs_attacks and not classes:
        raise DataError(f"{dataset.name}: {detector} needs labels; name their column with --label, or {_ALTERNATIVE}")
    if needs_attacks and len(classes) == 1:
        cause = f"it has only one class, {dataset.normal!r}, and {detector} needs attacks too"
        raise DataError(f"{dataset.name}: {cause}; {_ALTERNATIVE}")


def _as_array(labels: pl.Series) -> np.ndarray:
    """Of fixed-width text, which NumPy sorts many times as fast as objects."""
    names = labels.unique()
    array: np.ndarray = np.array(names.to_list())[labels.cast(pl.Enum(names)).to_physical().to_numpy()]
    return array


def _content_hash(dataset: Dataset) -> str:
    """Of the values as read, so that it is the same however the file was packed or saved."""
    digest = hashlib.sha256()
    columns = [dataset.features[name] for name in sorted(dataset.features.columns)]
    for column in columns if dataset.labels is None else [*columns, dataset.labels]:
        is_text = column.dtype == pl.String
        digest.update(column.fill_null("").str.join("\n").item().encode() if is_text else column.to_numpy().tobytes())
    return digest.hexdigest()
