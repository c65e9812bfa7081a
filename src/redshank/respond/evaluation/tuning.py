"""A search of settings, as text."""

import json
from collections.abc import Iterator, Mapping

from redshank.respond.evaluation.phrases import METRICS, Cell, figure, number
from redshank.respond.evaluation.tables import Table
from redshank.schema.tuning import TrialResult, Tuning
from redshank.schema.wording import counted, duration, printable

_RATES = {"detection_rate": "DR", "accuracy": "ACC", "false_alarm_rate": "FAR"}
_METHODS = {"grid": "on a grid", "tpe": "chosen by TPE"}
_EARLY_ENDINGS = {"timeout": "The time ran out before the search was done.", "interrupted": "The search was stopped."}


def assignments(settings: Mapping[str, object]) -> list[str]:
    """As `--set` reads them."""
    return [f"{name}={_written(value)}" for name, value in settings.items()]


def progress_line(trial: TrialResult, metric: str, budget: float) -> str:
    outcome = f"failed: {trial.failure}"
    if not trial.failure:
        outcome = f"{_name(metric, budget)} {number(trial.metrics[metric].value, metric)}"
    return printable(f"Trial {trial.number} ({' '.join(assignments(trial.settings))}): {outcome}")


def table(tuning: Tuning) -> Table:
    goal = _name(tuning.metric, tuning.budget)
    headings = ["trial", *tuning.trials[0].settings, goal, *_RATES.values(), "training", "scoring"]
    title = f"{tuning.detector}: {counted(len(tuning.trials), 'trial')} {_METHODS[tuning.method]}, the best first"
    return Table(title, headings, [_row(trial, tuning.metric) for trial in tuning.trials])


def ending(tuning: Tuning) -> Iterator[str]:
    yield "DR, ACC and FAR are the detection rate, accuracy and false-alarm rate. Ranges are 95% intervals."
    yield from (f"Trial {trial.number} failed: {trial.failure}." for trial in tuning.trials if trial.failure)
    if tuning.ending in _EARLY_ENDINGS:
        yield _EARLY_ENDINGS[tuning.ending]
    yield from _against_defaults(tuning)
    yield "The best score is optimistic, since these rows chose it. Measure on others with `redshank evaluate --test`."
    yield from ("", "To train the best on all rows:")


def _against_defaults(tuning: Tuning) -> Iterator[str]:
    best, default = tuning.trials[0], min(tuning.trials, key=lambda trial: trial.number)
    if best is default:
        yield "No trial beat the defaults."
    elif not default.failure:
        value, usual = best.metrics[tuning.metric].value, default.metrics[tuning.metric]
        if value is not None and usual.low is not None and usual.high is not None and usual.low <= value <= usual.high:
            yield "The best score lies within the range of the defaults, so its lead may be chance."


def _row(trial: TrialResult, metric: str) -> list[Cell]:
    named = [Cell(f"{trial.number}" if trial.number > 1 else "1 (defaults)")]
    named += [Cell(_written(value)) for value in trial.settings.values()]
    if trial.train_seconds is None or trial.score_seconds is None:
        return [*named, Cell("failed"), *[Cell("-")] * (len(_RATES) + 2)]
    rates = [Cell(number(trial.metrics[rate].value)) for rate in _RATES]
    times = [Cell(duration(seconds)) for seconds in (trial.train_seconds, trial.score_seconds)]
    return [*named, figure(trial.metrics[metric], metric), *rates, *times]


def _name(metric: str, budget: float) -> str:
    return {**METRICS, "detection_at_budget": f"DR at {100 * budget:g}% FAR"}[metric]


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
