"""What a search of a detector's settings found. The JSON output is these records, field for field."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from redshank.schema.evaluation import Estimate, SplitSize

GOALS = (
    "roc_auc",
    "pr_auc",
    "detection_at_budget",
    "macro_recall",
    "f1",
    "accuracy",
    "class_accuracy",
    "cost",
)
"""The metrics to search by. None of them is won by raising an alarm for every row."""
Ending: TypeAlias = Literal["finished", "timeout", "interrupted"]


@dataclass(frozen=True)
class TrialResult:
    number: int  # the first has the defaults
    settings: Mapping[str, object]  # those that are searched
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    train_seconds: float | None = None
    score_seconds: float | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Tuning:
    data: str
    detector: str
    protocol: str
    seed: int
    metric: str
    budget: float  # the false-alarm rate of `detection_at_budget`
    method: Literal["grid", "tpe"]
    ending: Ending
    splits: list[SplitSize]
    trials: list[TrialResult]  # the best first, and those that failed last
    best: Mapping[str, object]  # the fixed settings, and those of the best trial unless it has the defaults
    warnings: list[str]
    command: str = ""  # trains the best on all rows
