"""What an evaluation or a study found. The JSON output is these records, field for field."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. All three are None where the figure is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class ClassResult:
    rows: int
    alarm_rate: Estimate  # for an attack its detection rate, whatever it was called
    recall: Estimate  # called by its own name


@dataclass(frozen=True)
class Result:
    """One detector or baseline, over the test rows of every split."""

    detector: str
    baseline: bool
    metrics: Mapping[str, Estimate]
    classes: Mapping[str, ClassResult]
    confusion: Mapping[str, Mapping[str, int]]  # true class, then predicted class
    roc: list[tuple[float, float]]  # false-alarm rate, detection rate
    train_seconds: float
    score_seconds: float
    notes: list[str]


@dataclass(frozen=True)
class SplitSize:
    name: str
    train_rows: int
    test_rows: int
    shared_rows: int  # test rows with the very features of a training row


@dataclass(frozen=True)
class Evaluation:
    data: str
    protocol: str
    normal: str
    seed: int
    false_alarm_budget: float | None
    attack_share: float
    costs: str
    splits: list[SplitSize]
    results: list[Result]
    warnings: list[str]

    @property
    def test_rows(self) -> int:
        return sum(split.test_rows for split in self.splits)

    def __getitem__(self, detector: str) -> Result:
        return next(result for result in self.results if result.detector == detector)


@dataclass(frozen=True)
class Figure:
    """One of ours, beside the published one where there is one."""

    setting: str
    detector: str
    metric: str
    ours: Estimate
    published: float | None


@dataclass(frozen=True)
class Reproduction:
    study: str
    source: str
    protocol: str
    figures: list[Figure]
    differences: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class LeftOut:
    """An attack or a decoy that could not be spliced."""

    name: str
    reason: str
