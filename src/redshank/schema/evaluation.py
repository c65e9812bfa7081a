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


@dataclass(frozen=True)
class Count:
    hits: int
    trials: int
    rate: Estimate

    @property
    def misses(self) -> int:
        return self.trials - self.hits


@dataclass(frozen=True)
class OperatingPoint:
    most_false_per_day: float | None  # None at the model's own threshold
    threshold: float
    attacks_found: Count
    decoys_flagged: Count
    false_incidents: int
    false_per_day: float


@dataclass(frozen=True)
class ModelCurve:
    model: str
    own: OperatingPoint | None  # a plain method has no threshold of its own
    curve: list[OperatingPoint]


@dataclass(frozen=True)
class Comparison:
    """The default's misses beside those of the better plain method, at one rate of false incidents."""

    most_false_per_day: float
    plain_method: str
    plain_misses: int
    default_misses: int
    default_misses_at_own_threshold: int


@dataclass(frozen=True)
class SpliceResult:
    """What the default, at its own threshold, made of one attack or decoy on one day."""

    network: str
    name: str
    kind: str
    harmless: list[str]  # the kinds of attack that a decoy really holds
    host: str
    start: str
    end: str
    flagged: bool
    score: float  # of the strongest evidence on that host at that time, where the threshold is 1


@dataclass(frozen=True)
class NetworkResults:
    """All the benign days of one role."""

    role: str
    networks: list[str]
    days: float
    models: list[ModelCurve]  # the default first
    by_kind: Mapping[str, Count]
    comparison: Comparison
    splices: list[SpliceResult]


@dataclass(frozen=True)
class SplicingStudy:
    study: str
    protocol: str
    seed: int
    results: list[NetworkResults]
    left_out: list[LeftOut]
    notes: list[str]
    warnings: list[str]
