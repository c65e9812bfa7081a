"""From labelled tables to an experiment: one table, and the splits of it that a protocol asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.learn import protocols
from redshank.learn.protocols import Split
from redshank.pipeline.datasets import Classes, regroup
from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError
from redshank.schema.wording import listed
from redshank.sources.tables.labels import one_spelling

_MOST_CLASSES = 256
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Labelled:
    """A data set with its classes numbered: the benign one is 0, and the attacks follow by name."""

    dataset: Dataset
    classes: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, grouping: Classes = "names") -> "Labelled":
        labels, normal = _labels(regroup(dataset, grouping))
        classes = [normal, *sorted(set(labels.unique()) - {normal})]
        if len(classes) > _MOST_CLASSES:
            raise FileError(dataset.name, f"its labels hold {len(classes):,} classes; try --classes binary")
        codes = labels.cast(pl.Enum(classes)).to_physical().cast(pl.Int64).to_numpy()
        return cls(replace(dataset, labels=labels), classes, codes)

    def training(self, split: Split) -> Dataset:
        return replace(
            subset(self.dataset, split.train), name=f"the training rows of {self.dataset.name} ({split.name})"
        )


class Experiment(NamedTuple):
    table: Labelled
    protocol: str
    splits: Sequence[Split]
    warnings: Sequence[str] = ()


def within(table: Labelled, protocol: str, folds: int | None = None, seed: int = 0) -> Experiment:
    """Train and test on parts of one table."""
    codes, times, random = table.codes, table.dataset.times, np.random.default_rng(seed)
    if protocol == "hold-out":
        return Experiment(table, protocol, protocols.hold_out(codes, random))
    if protocol == "k-fold":
        return Experiment(table, protocol, protocols.k_fold(codes, folds or _DEFAULT_FOLDS, random))
    if protocol == "unseen":
        each_alone = {name: [code] for code, name in enumerate(table.classes) if code}
        return Experiment(table, protocol, protocols.unseen(codes, each_alone, random))
    if times is None or times.has_nulls():
        warning = "no one column gives the time of every row, so the order of the rows stands in for it"
        return Experiment(table, protocol, protocols.time_ordered(np.arange(len(codes)), folds), [warning])
    return Experiment(table, protocol, protocols.time_ordered(times.rank("dense").to_numpy(), folds))


def across(train: Dataset, test: Dataset, grouping: Classes = "names") -> Experiment:
    """Train on one table and test on another. Training rows without labels count as benign."""
    if missing := [name for name in train.features.columns if name not in test.features.schema]:
        raise FileError(test.name, f"it lacks columns of the training rows: {listed(missing, most=8)}")
    test_labels, test_normal = _labels(test)
    normal, size = train.normal or test_normal, len(train.features)
    train_labels = pl.repeat(normal, size, eager=True) if train.labels is None else train.labels
    labels = pl.concat([train_labels.cast(pl.String), test_labels.replace(test_normal, normal)])
    labels = one_spelling(labels)
    normal = next((name for name in labels.unique() if name.lower() == normal.lower()), normal)
    features = pl.concat([train.features, _like(train, test)])
    name = f"{train.name}, then {test.name}"
    times, hosts = _joined(train.times, test.times), _joined(train.hosts, test.hosts)
    known = [each.ends for each in (train, test) if each.ends is not None]
    ends = pl.concat(known) if len(known) == 2 and known[0].schema == known[1].schema else None
    both = replace(train, name=name, features=features, labels=labels, normal=normal)
    table = Labelled.of(replace(both, times=times, hosts=hosts, ends=ends), grouping)
    return Experiment(table, "hold-out", [Split.testing("hold-out", np.arange(len(features)) >= size)])


def subset(dataset: Dataset, rows: np.ndarray) -> Dataset:
    labels, times, hosts = (
        each if each is None else each[rows] for each in (dataset.labels, dataset.times, dataset.hosts)
    )
    ends = None if dataset.ends is None else dataset.ends[rows]
    return replace(dataset, features=dataset.features[rows], labels=labels, times=times, hosts=hosts, ends=ends)


def _joined(first: pl.Series | None, second: pl.Series | None) -> pl.Series | None:
    return None if first is None or second is None or first.dtype != second.dtype else pl.concat([first, second])


def _like(train: Dataset, test: Dataset) -> pl.DataFrame:
    """The training rows alone decide which columns there are, and which of them are numbers."""
    return test.features.select(pl.col(name).cast(kind, strict=False) for name, kind in train.features.schema.items())


def _labels(dataset: Dataset) -> tuple[pl.Series, str]:
    if dataset.labels is None or dataset.normal is None:
        raise FileError(dataset.name, "it has no labels to test against; name their column with --label")
    return dataset.labels.cast(pl.String), dataset.normal
