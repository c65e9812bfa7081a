"""Comparing detectors on labelled traces. Each fit and its threshold see the normal training traces alone."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from redshank.learn.calibration import conformal_threshold, default_trace_rate
from redshank.learn.leakage import shared_row_warnings, split_sizes
from redshank.learn.metrics.summary import Trial, summarise
from redshank.learn.protocols import Split
from redshank.learn.registry import make_trace_detector
from redshank.learn.traces.model import NORMAL
from redshank.pipeline import experiments
from redshank.pipeline.datasets import Classes
from redshank.pipeline.evaluation import Plan, require_rows, start_trials, yardstick_for
from redshank.pipeline.experiments import Experiment, Labelled
from redshank.pipeline.trace_training import TraceSet, configure_for_traces, train_on_traces
from redshank.schema.dataset import Dataset
from redshank.schema.errors import FileError
from redshank.schema.evaluation import Evaluation

_LABELLING = "a trace is labelled by the name of its folder: normal, attack or intrusion"


@dataclass(frozen=True)
class TracePlan(Plan):
    def _known_settings(self, detector: str) -> dict[str, Any]:
        return dict(make_trace_detector(detector).get_params())

    def _check(self, detector: str, settings: dict[str, object]) -> None:
        configure_for_traces(detector, self.false_alarm_rate, settings, self.seed)


def across(train: TraceSet, test: TraceSet, classes: Classes = "names") -> tuple[TraceSet, Experiment]:
    """Training traces without a label count as normal."""
    rows = _as_rows(train, pl.col("label").fill_null(NORMAL)), _as_rows(test, pl.col("label"))
    return train.then(test), experiments.across(*rows, classes)


def within(given: TraceSet, classes: Classes, protocol: str, folds: int | None, seed: int) -> Experiment:
    return experiments.within(Labelled.of(_as_rows(given, pl.col("label")), classes), protocol, folds, seed)


def evaluate(given: TraceSet, experiment: Experiment, plan: TracePlan) -> Evaluation:
    require_rows(experiment)
    table, splits = experiment.table, experiment.splits
    yardstick, sizes = yardstick_for(table, plan), split_sizes(table.dataset.features, splits)
    shared = given, table
    started = [
        start_trials(name, plan, experiment, partial(_try_detector, name, plan), shared, "trace")
        for name in dict.fromkeys(plan.detectors)
    ]
    results = [result() for result in started]
    lengths = [try_length(plan, given, table, each) for each in splits]
    return Evaluation(
        data=table.dataset.name,
        protocol=experiment.protocol,
        normal=NORMAL,
        seed=plan.seed,
        false_alarm_budget=plan.false_alarm_rate,
        attack_share=plan.attack_share,
        costs=yardstick.costs.description,
        splits=sizes,
        results=[*results, summarise("length", lengths, yardstick, baseline=True)],
        warnings=[*experiment.warnings, *shared_row_warnings(sizes)],
    )


def _try_detector(detector: str, plan: TracePlan, split: Split, shared: tuple[TraceSet, Labelled]) -> Trial:
    given, table = shared
    training, tested = given.only(np.sort(split.train)), given.only(np.sort(split.test))
    began = time.perf_counter()
    model = train_on_traces(training, detector, plan.false_alarm_rate, plan.settings_of(detector), plan.seed)
    trained = time.perf_counter()
    scores = model.score(tested.calls)
    seconds = trained - began, time.perf_counter() - trained
    return _trial(table, split, scores["score"].to_numpy(), scores["alarm"].to_numpy(), seconds, model.about["notes"])


def try_length(plan: TracePlan, given: TraceSet, table: Labelled, split: Split) -> Trial:
    """The baseline: a long trace is an attack."""
    lengths = given.traces["calls"].to_numpy()
    normal, tested = lengths[split.train[table.codes[split.train] == 0]], lengths[np.sort(split.test)].astype(float)
    threshold = conformal_threshold(normal, plan.false_alarm_rate or default_trace_rate(len(normal)))
    return _trial(table, split, tested, tested > threshold, (0.0, 0.0), [])


def _trial(
    table: Labelled,
    split: Split,
    scores: np.ndarray,
    alarms: np.ndarray,
    seconds: tuple[float, float],
    notes: Sequence[str],
) -> Trial:
    """An alarm has no class, unless there is only one that it could be."""
    unnamed = len(table.classes)
    named = alarms * (1 if unnamed == 2 else unnamed)
    return Trial(table.codes[np.sort(split.test)], scores, alarms * unnamed, named, *seconds, notes)


def _as_rows(given: TraceSet, label: pl.Expr) -> Dataset:
    """A row for each trace, so that protocols can split them, and copies be found."""
    labels = given.traces.select(label).to_series()
    if labels.has_nulls():
        raise FileError(
            given.traces.filter(labels.is_null())["name"][0], f"it has no label to test against; {_LABELLING}"
        )
    contents = given.calls.group_by("trace", maintain_order=True).agg(pl.col("call").str.join(" ").hash())
    return Dataset(given.name, "system calls", contents.drop("trace"), labels, NORMAL)
