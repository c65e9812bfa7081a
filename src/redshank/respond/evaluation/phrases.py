"""Metrics and protocols in words."""

from typing import NamedTuple

from redshank.schema.evaluation import Estimate, Evaluation
from redshank.schema.tuning import Tuning
from redshank.schema.wording import counted

METRICS = {
    "detection_rate": "Detection rate",
    "false_alarm_rate": "False-alarm rate",
    "mean_detection_rate": "Detection, mean of classes",
    "accuracy": "Accuracy",
    "error_rate": "Error rate",
    "precision": "Precision",
    "precision_at_attack_share": "Precision if attacks are rare",
    "specificity": "Specificity",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "class_accuracy": "Class accuracy",
    "macro_recall": "Macro recall",
    "cost": "Mean cost",
}
STUDY_METRICS = METRICS | {
    "false_alarms_at_90": "False alarms at 90% detection",
    "intrusions_above_normal": "Intrusions above every normal trace",
    "traces_above_normal": "Their traces above every normal one",
}
_PLAIN_NUMBERS = {"f1", "roc_auc", "pr_auc", "cost"}


class Cell(NamedTuple):
    text: str
    interval: str = ""


def number(value: float | None, metric: str = "") -> str:
    return "-" if value is None else f"{value:.4f}" if metric in _PLAIN_NUMBERS else f"{value:.2%}"


def figure(estimate: Estimate, metric: str = "") -> Cell:
    if estimate.value is None:
        return Cell("-")
    low, high = (number(bound, metric).removesuffix("%") for bound in (estimate.low, estimate.high))
    return Cell(number(estimate.value, metric), f"{low}-{high}")


def protocol(evaluation: Evaluation | Tuning, row: str = "test row") -> str:
    """`K-fold, 5 splits: 800 training rows each, 1,000 test rows in all`."""
    name = "Unseen attacks" if evaluation.protocol == "unseen" else evaluation.protocol.capitalize()
    sizes = [split.train_rows for split in evaluation.splits]
    tested = counted(sum(split.test_rows for split in evaluation.splits), row)
    if len(sizes) == 1:
        return f"{name}: {counted(sizes[0], 'training row')}, {tested}"
    span = f"{min(sizes):,} to " * (min(sizes) < max(sizes)) + counted(max(sizes), "training row")
    return f"{name}, {len(sizes)} splits: {span} each, {tested} in all"


def notes(evaluation: Evaluation) -> list[str]:
    budget, results = evaluation.false_alarm_budget, evaluation.results
    owners: dict[str, list[str]] = {}
    for result in results:
        for note in result.notes:
            owners.setdefault(note, []).append(result.detector)
    return [
        "Ranges are 95% intervals over the test rows. A dash marks a figure that is undefined.",
        *([f"Thresholds were set on training rows, for {100 * budget:g}% false alarms."] if budget else []),
        f"Precision if attacks are rare supposes that they are {100 * evaluation.attack_share:g}% of all rows.",
        f"Cost: {evaluation.costs}.",
        *(f"{', '.join(detectors)}: {note}." for note, detectors in owners.items()),
    ]
