"""Searching a detector's settings. Every trial is measured on the same splits of the training rows."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from time import monotonic

import numpy as np

from redshank.learn.calibration import DEFAULT_FALSE_ALARM_RATE
from redshank.learn.leakage import split_sizes
from redshank.learn.metrics.intervals import proportion
from redshank.learn.samplers import Grid, Parzen, Settings, sampler_for
from redshank.learn.search_space import Space, checked_space, default_space
from redshank.learn.settings import checked_settings
from redshank.pipeline.evaluation import Plan, data_warnings, require_rows, start_assessing
from redshank.pipeline.experiments import Experiment
from redshank.pipeline.training import configure, refuse_own_options
from redshank.pipeline.workers import WORKERS, ClusterError
from redshank.respond.evaluation.tuning import progress_line
from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.evaluation import Estimate, Result
from redshank.schema.tuning import Ending, TrialResult, Tuning

_log = logging.getLogger(__name__)


class Stopped(BaseException):
    """Cuts a trial short. scikit-learn would swallow a KeyboardInterrupt, and hand back a half-trained network."""


@dataclass(frozen=True)
class Search:
    detector: str
    asked: Space = field(default_factory=dict)  # empty for the detector's own space
    settings: Mapping[str, object] = field(default_factory=dict)  # fixed for every trial
    false_alarm_rate: float | None = None
    seed: int = 0
    metric: str = "roc_auc"
    trials: int = 20
    timeout: float | None = None  # seconds, after which no trial starts

    def __post_init__(self) -> None:
        """A mistake is better found before any data is read."""
        refuse_own_options(self.asked, "--search")
        for name in self.asked.keys() & self.settings.keys():
            raise UsageError(f"{name} is given to both --set and --search")
        if not self.start()[0]:
            raise UsageError(f"no setting of {self.detector} is left to search; name one with --search")

    @property
    def budget(self) -> float:
        return self.false_alarm_rate or DEFAULT_FALSE_ALARM_RATE

    def start(self) -> tuple[Space, Settings]:
        """The space, and the default of each setting in it."""
        learner = configure(self.detector, self.false_alarm_rate, self.settings, self.seed)
        space = checked_space(learner, self.asked) if self.asked else default_space(learner, self.settings)
        defaults = checked_settings(learner)
        return space, {name: defaults[name] for name in space}

    def merit(self, trial: TrialResult) -> float:
        """Higher is better."""
        value = trial.metrics.get(self.metric, Estimate()).value
        return -math.inf if value is None else -value if self.metric == "cost" else value


@dataclass(frozen=True)
class Job:
    """One trial."""

    search: Search
    number: int
    settings: Settings

    def start(self, experiment: Experiment) -> Callable[[], TrialResult]:
        """Gives a function that waits for the result."""
        search = self.search
        try:
            plan = Plan([search.detector], search.false_alarm_rate, {**search.settings, **self.settings}, search.seed)
        except Exception as error:
            return partial(self._failure, error)
        return partial(self._finish, start_assessing(search.detector, plan, experiment), experiment.table.classes[0])

    def _finish(self, assessed: Callable[[], Result], normal: str) -> TrialResult:
        try:
            result = assessed()
        except ClusterError:
            raise
        except Exception as error:  # each library has its own way to fail on extreme settings
            return self._failure(error)
        metrics = _with_goals(result, normal, self.search.budget)
        return TrialResult(self.number, self.settings, metrics, result.train_seconds, result.score_seconds)

    def _failure(self, error: Exception) -> TrialResult:
        cause = str(error) if isinstance(error, RedshankError) else f"{type(error).__name__}: {error}"
        return TrialResult(self.number, self.settings, failure=cause)


def tune(experiment: Experiment, search: Search, stop: Event | None = None) -> Tuning:
    """To end early and keep the finished trials, set `stop`. Raising `Stopped` as well does not wait for a fit."""
    table, (space, defaults) = experiment.table, search.start()
    _require_both_kinds(experiment)
    sizes = split_sizes(table.dataset.features, experiment.splits)
    warnings = data_warnings(experiment, sizes, np.random.default_rng(search.seed))
    sampler = sampler_for(space, defaults, search.trials, search.seed)
    trials, ending = _run(experiment, search, sampler, defaults, stop or Event())
    if not trials:
        raise Stopped
    trials.sort(key=search.merit, reverse=True)  # stable, so the defaults win a tie
    if trials[0].failure:
        raise RedshankError(f"every trial failed; with the defaults, {trials[0].failure}")
    chosen = {} if trials[0].number == 1 else trials[0].settings  # all of them, since a preset moves the defaults
    return Tuning(
        data=table.dataset.name,
        detector=search.detector,
        protocol=experiment.protocol,
        seed=search.seed,
        metric=search.metric,
        budget=search.budget,
        method=sampler.method,
        ending=ending,
        splits=sizes,
        trials=trials,
        best={**search.settings, **chosen},
        warnings=warnings,
    )


def _require_both_kinds(experiment: Experiment) -> None:
    require_rows(experiment)
    held_out = (experiment.table.codes[split.test] for split in experiment.splits)
    if not any(codes.any() and not codes.all() for codes in held_out):
        cause = f"to rank trials, the held-out rows ({experiment.protocol}) must include attacks and benign rows"
        raise RedshankError(f"{experiment.table.dataset.name}: {cause}")


def _run(
    experiment: Experiment, search: Search, sampler: Grid | Parzen, defaults: Settings, stop: Event
) -> tuple[list[TrialResult], Ending]:
    trials, deadline = list[TrialResult](), monotonic() + (search.timeout or math.inf)
    under_way, width = deque[Callable[[], TrialResult]](), WORKERS.get().width

    def finish_all_but(count: int) -> None:
        while len(under_way) > count:
            trial = under_way.popleft()()
            if stop.is_set():  # a library may have turned `Stopped` into a failure of its own
                raise Stopped
            trials.append(trial)
            sampler.tell(dict(trial.settings), search.merit(trial))
            _log.info("%s", progress_line(trial, search.metric, search.budget))

    ending: Ending = "finished"
    try:
        for job in _jobs(search, sampler, defaults):
            if trials and monotonic() > deadline:
                ending = "timeout"
                break
            under_way.append(job.start(experiment))
            # A sampler that learns hears of every trial before it chooses the next, however many workers there are.
            finish_all_but(width - 1 if job.number < sampler.blind_trials else 0)
        finish_all_but(0)
    except Stopped:
        return trials, "interrupted"
    return trials, ending


def _jobs(search: Search, sampler: Grid | Parzen, defaults: Settings) -> Iterator[Job]:
    yield Job(search, 1, defaults)
    for number, settings in zip(range(2, search.trials + 1), iter(sampler.ask, None), strict=False):
        yield Job(search, number, settings)


def _with_goals(result: Result, normal: str, budget: float) -> dict[str, Estimate]:
    attacks = sum(found.rows for name, found in result.classes.items() if name != normal)
    detected = float(np.interp(budget, *np.transpose(result.roc)))
    return {
        **result.metrics,
        "detection_at_budget": proportion(detected * attacks, attacks),
    }
