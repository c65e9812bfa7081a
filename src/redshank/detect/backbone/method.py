"""What the four methods have in common: a history to judge by, and marks as their verdicts."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from redshank.detect.backbone.sketching import Array
from redshank.detect.backbone.window import BINS, Measure, Side, Window
from redshank.schema.findings import Observation
from redshank.schema.settings import BackboneSettings

SUSPICIOUS = 0.5  # the score from which traffic is marked, and not learnt from
MOST_SUSPECTS = 16  # that one test names in one window


class Reason(NamedTuple):
    method: str
    score: float
    words: str
    observation: Observation


class Mark(NamedTuple):
    """Some pieces of a window, which all have the same address on one side."""

    side: Side
    measure: Measure  # in which they stood out
    pieces: Array
    score: float
    reasons: tuple[Reason, ...]


class History:
    """The latest rows that looked normal. A change that outlasts the whole history is the new normal."""

    def __init__(self, settings: BackboneSettings, bins_per_row: int = 1) -> None:
        self._most = -(-max(settings.history_bins, settings.learning_bins) // bins_per_row)
        self._fewest = max(-(-settings.learning_bins // bins_per_row), 1)
        self._patience = settings.history_bins / BINS
        self._troubled_windows = 0
        self.rows: Array = np.empty(0)

    @property
    def is_ready(self) -> bool:
        return len(self.rows) >= self._fewest

    def learn(self, rows: Array, scores: Array) -> None:
        """From the rows of one window."""
        self._troubled_windows = self._troubled_windows + 1 if (scores >= SUSPICIOUS).any() else 0
        if 0 < self._troubled_windows <= self._patience:
            rows = rows[scores < SUSPICIOUS / 2]  # or an attack's weaker moments would make the rest of it normal
        self.rows = (np.concatenate([self.rows, rows]) if len(self.rows) else rows)[-self._most :]

    def learn_window(self, row: Array, marks: list[Mark]) -> None:
        self.learn(row[None], np.array([max((mark.score for mark in marks), default=0)]))


class Method(ABC):
    name: ClassVar[str]

    def __init__(self, settings: BackboneSettings) -> None:
        self.settings = settings
        self.has_judged = False

    @abstractmethod
    def marks(self, window: Window) -> list[Mark]:
        """Judge a window, and then learn from it."""

    def can_judge(self, history: History) -> bool:
        self.has_judged |= history.is_ready
        return history.is_ready

    def mark(
        self, side: Side, measure: Measure, pieces: Array, score: float, words: str, observation: Observation
    ) -> Mark:
        return Mark(side, measure, pieces, float(score), (Reason(self.name, float(score), words, observation),))


def log_score(times_usual: Array | float, alarming: float) -> Array:
    """0 for the usual, and 1 for `alarming` times as much."""
    score: Array = np.log(np.maximum(times_usual, 1)) / np.log(alarming)
    return score


def nearly_highest(values: Array) -> Array:
    """The 95th percentile along the first axis."""
    level: Array = np.sort(values, axis=0)[int(0.95 * (len(values) - 1))]
    return level
