"""Every metric of one detector, over all the splits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from redshank.learn.metrics.costs import Costs
from redshank.learn.metrics.intervals import mean_of, proportion
from redshank.learn.metrics.ranking import ROC_GRID, Ranking
from redshank.learn.metrics.rates import alarm_rates
from redshank.learn.model import NOVEL
from redshank.schema.evaluation import ClassResult, Result


class Trial(NamedTuple):
    """One fit and its test rows. Classes are indices: 0 is benign, and one past the last is an alarm with no class."""

    truth: np.ndarray
    scores: np.ndarray
    predicted: np.ndarray
    named: np.ndarray  # as `predicted`, but with the best guess for an alarm that has no class
    train_seconds: float
    score_seconds: float
    notes: Sequence[str]


class Yardstick(NamedTuple):
    classes: Sequence[str]
    costs: Costs
    attack_share: float


def summarise(detector: str, trials: Sequence[Trial], yardstick: Yardstick, baseline: bool = False) -> Result:
    """Decisions are pooled. Rankings are averaged, since the scores of two fits need not share a scale."""
    truth, predicted, named = np.concatenate([(trial.truth, trial.predicted, trial.named) for trial in trials], axis=1)
    rankings = [Ranking.of(each.truth > 0, each.scores) for each in trials if each.truth.any() and not each.truth.all()]
    classes = _by_class(_tally(truth, named, len(yardstick.classes)), yardstick.classes)
    attacks = [found for name, found in classes.items() if name != yardstick.classes[0]]
    metrics = alarm_rates(truth > 0, predicted > 0, yardstick.attack_share) | {
        "roc_auc": mean_of(ranking.roc_auc() for ranking in rankings),
        "pr_auc": mean_of(ranking.pr_auc() for ranking in rankings),
        "mean_detection_rate": mean_of(found.alarm_rate for found in attacks),
        "class_accuracy": proportion(int((truth == named).sum()), len(truth)),
        "macro_recall": mean_of(found.recall for found in classes.values()),
        "cost": yardstick.costs.mean(truth, named),
    }
    return Result(
        detector,
        baseline,
        metrics,
        classes,
        _confusion(_tally(truth, predicted, len(yardstick.classes)), yardstick.classes),
        _mean_curve(rankings),
        sum(trial.train_seconds for trial in trials),
        sum(trial.score_seconds for trial in trials),
        _distinct_notes(trials),
    )


def _distinct_notes(trials: Sequence[Trial]) -> list[str]:
    """Of notes that differ only in their counts, the last split's stands for all."""
    return list({re.sub(r"\b\d[\d,.]*", "", note): note for trial in trials for note in trial.notes}.values())


def _tally(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * (classes + 1) + predicted, minlength=classes * (classes + 1)).reshape(classes, -1)


def _by_class(tally: np.ndarray, classes: Sequence[str]) -> dict[str, ClassResult]:
    return {
        name: ClassResult(sum(row), proportion(sum(row[1:]), sum(row)), proportion(row[index], sum(row)))
        for index, (name, row) in enumerate(zip(classes, tally.tolist(), strict=True))
        if sum(row)
    }


def _confusion(tally: np.ndarray, classes: Sequence[str]) -> dict[str, dict[str, int]]:
    if NOVEL in classes:  # a data set may call its attacks just that
        tally[:, classes.index(NOVEL)] += tally[:, -1]
        tally[:, -1] = 0
    shown = {name: index for index, name in enumerate([*classes, NOVEL]) if tally[:, index].any()}
    rows = {name: row for name, row in zip(classes, tally.tolist(), strict=True) if sum(row)}
    columns = [name for name in dict.fromkeys([*classes, NOVEL]) if name in rows or name in shown]
    return {true: {name: row[shown[name]] if name in shown else 0 for name in columns} for true, row in rows.items()}


def _mean_curve(rankings: Sequence[Ranking]) -> list[tuple[float, float]]:
    if not rankings:
        return []
    detected = np.mean([ranking.curve() for ranking in rankings], axis=0).round(6)
    return list(zip(ROC_GRID.tolist(), detected.tolist(), strict=True))
