"""Comparing detectors on labelled rows. Each fit, its encoding and its threshold see the training rows alone."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from redshank.learn.baselines import Majority, OneRule, best_rule
from redshank.learn.leakage import giveaway_warnings, shared_row_warnings, split_sizes
from redshank.learn.metrics.costs import costs_for
from redshank.learn.metrics.summary import Trial, Yardstick, summarise
from redshank.learn.protocols import Split
from redshank.learn.registry import make_detector
from redshank.pipeline.experiments import Experiment, Labelled
from redshank.pipeline.training import configure, train_model
from redshank.pipeline.workers import WORKERS, Shared
from redshank.schema.dataset import Dataset, is_label_name
from redshank.schema.errors import DataError, RedshankError, UsageError
from redshank.schema.evaluation import Evaluation, Result, SplitSize
from redshank.schema.wording import counted, printable
from redshank.sources.tables.families import attack_family
from redshank.sources.tables.roles import LABEL

_Baseline: TypeAlias = Callable[[pl.DataFrame, np.ndarray], Majority | OneRule]
_log = logging.getLogger(__name__)
_UNNAMED = (
    "for class accuracy, recall and cost, an alarm with no class counts as the attack that the detector finds "
    "likeliest, or else as the commonest attack of the training rows"
)


@dataclass(frozen=True)
class Plan:
    detectors: Sequence[str]
    false_alarm_rate: float | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    seed: int = 0
    attack_share: float = 0.001

    def __post_init__(self) -> None:
        if not 0 < self.attack_share < 1:
            raise UsageError(f"the attack share must lie between 0 and 1, not {self.attack_share}")
        taken = {key for detector in self.detectors for key in self.settings_of(detector)}
        untaken = {key: value for key, value in self.settings.items() if key not in taken}
        for detector in self.detectors:  # a mistake is better found before any data is read
            self._check(detector, self.settings_of(detector) | untaken)

    def settings_of(self, detector: str) -> dict[str, object]:
        """A setting goes to every detector that has it."""
        known = self._known_settings(detector)
        return {key: value for key, value in self.settings.items() if key in known}

    def _known_settings(self, detector: str) -> dict[str, Any]:
        return dict(make_detector(detector).get_params())

    def _check(self, detector: str, settings: dict[str, object]) -> None:
        configure(detector, self.false_alarm_rate, settings, self.seed)


def evaluate(experiment: Experiment, plan: Plan) -> Evaluation:
    table, splits, random = experiment.table, experiment.splits, np.random.default_rng(plan.seed)
    require_rows(experiment)
    yardstick = yardstick_for(table, plan)
    started = [start_assessing(detector, plan, experiment) for detector in dict.fromkeys(plan.detectors)]
    results = [result() for result in started]
    baselines: dict[str, _Baseline] = {
        "majority": lambda _, codes: Majority(codes),
        "one-rule": partial(best_rule, random=random),
    }
    for name, fit in baselines.items():
        results.append(summarise(name, [_try_baseline(fit, table, each) for each in splits], yardstick, baseline=True))
    sizes = split_sizes(table.dataset.features, splits)
    return Evaluation(
        data=table.dataset.name,
        protocol=experiment.protocol,
        normal=table.classes[0],
        seed=plan.seed,
        false_alarm_budget=plan.false_alarm_rate,
        attack_share=plan.attack_share,
        costs=yardstick.costs.description,
        splits=sizes,
        results=results,
        warnings=data_warnings(experiment, sizes, random),
    )


def require_rows(experiment: Experiment) -> None:
    table = experiment.table
    if not all(len(split.train) and len(split.test) for split in experiment.splits):
        raise RedshankError(f"{table.dataset.name}: {counted(len(table.codes), 'row')} cannot be split in this way")


def start_assessing(detector: str, plan: Plan, experiment: Experiment) -> Callable[[], Result]:
    """Gives a function that waits for the result."""
    return start_trials(detector, plan, experiment, partial(_try_detector, detector, plan), experiment.table, "row")


def start_trials(
    detector: str,
    plan: Plan,
    experiment: Experiment,
    attempt: Callable[[Split, Shared], Trial],
    shared: Shared,
    noun: str,
) -> Callable[[], Result]:
    """One job for each split."""
    started = [WORKERS.get().start(partial(attempt, split), shared) for split in experiment.splits]

    def trials() -> Iterator[Trial]:
        for split, trial in zip(experiment.splits, started, strict=True):
            _log.info("Training %s on %s (%s)", detector, counted(len(split.train), noun), printable(split.name))
            yield trial()

    return lambda: summarise(detector, list(trials()), yardstick_for(experiment.table, plan))


def data_warnings(experiment: Experiment, sizes: Sequence[SplitSize], random: np.random.Generator) -> list[str]:
    """What in the rows themselves could flatter a detector."""
    table, trained = experiment.table, np.unique(np.concatenate([split.train for split in experiment.splits]))
    giveaways = giveaway_warnings(table.dataset.features[trained], table.codes[trained], random)
    return [*experiment.warnings, *shared_row_warnings(sizes), *giveaways, *_label_copies(table.dataset)]


def yardstick_for(table: Labelled, plan: Plan) -> Yardstick:
    return Yardstick(table.classes, costs_for(attack_family(pl.Series(table.classes)).to_list()), plan.attack_share)


def _label_copies(dataset: Dataset) -> list[str]:
    """An exact copy never reaches the features. Under an innocent name it still deserves a word."""
    names = (name for name, reason in dataset.left_out.items() if reason == LABEL and not is_label_name(name))
    return [f"the column {name!r} alone gives the label away, and was left out" for name in names]


def _try_detector(detector: str, plan: Plan, split: Split, table: Labelled) -> Trial:
    training, tested = table.training(split), table.dataset.with_ends(table.dataset.with_senders())[split.test]
    began = time.perf_counter()
    model = train_model(training, detector, plan.false_alarm_rate, plan.settings_of(detector), plan.seed)
    trained = time.perf_counter()
    outputs = model.outputs(tested)
    if np.isnan(outputs).any():
        raise DataError(f"the training of {detector} diverged: some of its scores are not numbers")
    decisions = model.decide(outputs)
    seconds = trained - began, time.perf_counter() - trained
    unnamed = len(table.classes)
    own = [0, *(table.classes.index(name) if name in table.classes else unnamed for name in model.classes[1:])]
    codes = np.array([*own, unnamed])
    predicted = codes[decisions]
    named = np.where(predicted == unnamed, _best_guess(outputs, codes, table.codes[split.train]), predicted)
    notes = [*model.about["notes"], *([_UNNAMED] if (named != predicted).any() else [])]
    return Trial(table.codes[split.test], outputs[:, 0], predicted, named, *seconds, notes)


def _best_guess(outputs: np.ndarray, codes: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
    """The attack class for an alarm that has none. It never looks at the test labels."""
    if outputs.shape[1] > 2:
        return np.asarray(codes[1 + outputs[:, 2 : len(codes)].argmax(axis=1)])
    attacks = trained_on[trained_on > 0]
    return np.asarray(np.bincount(attacks).argmax() if len(attacks) else codes[-1])


def _try_baseline(fit: _Baseline, table: Labelled, split: Split) -> Trial:
    training, tested = table.dataset.features[split.train], table.dataset.features[split.test]
    began = time.perf_counter()
    rule = fit(training, table.codes[split.train])
    trained = time.perf_counter()
    scores, classes = rule(tested)
    seconds = trained - began, time.perf_counter() - trained
    return Trial(table.codes[split.test], scores, classes, classes, *seconds, rule.notes)
