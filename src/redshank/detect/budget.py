"""Turns anomaly scores into verdicts, at a rate that the whole site can afford.

The highest score of one subject on one day is a peak, and a peak over the threshold is an incident. Peaks are taken to
have an exponential tail (peaks over threshold, as in Siffer et al. 2017). The threshold goes where that tail leaves as
many as the budget allows, so it rises with the number of hosts and with how unruly they are.
"""

import heapq
import math
from collections.abc import Hashable, Sequence

import numpy as np

from redshank.schema.settings import BaselineSettings

DAY = 86_400
_TAIL_START = 0.5
_TAIL_PEAKS = 40
_USUAL_EXCESS, _ITS_WEIGHT = (
    0.15,
    5,
)  # the tail's scale until the site has shown its own, and how many peaks it counts as
_DISTRUSTED = 0.1  # this share of the tail may be attacks, and counts only as being higher than the rest
_MOST_LIFT = 1.25  # no peak counts as more than so many thresholds, or an outbreak would hide itself
_LEAST_DAYS, _MEMORY_DAYS = 1 / 24, 28


class Budget:
    """The site's allowance of false incidents, in equal shares for the methods that draw on it."""

    def __init__(self, settings: BaselineSettings) -> None:
        self.per_week = settings.incidents_per_week
        self.shares: list[Share] = []

    def share(self) -> "Share":
        self.shares.append(Share(self))
        return self.shares[-1]


class Share:
    """One method's threshold. Its scores are in units in which 1 is worth an incident at a small and quiet site."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._peaks: dict[tuple[int, Hashable], float] = {}
        self._days: dict[int, tuple[float, float]] = {}  # the first and last moment watched
        self._threshold: float | None = None

    @property
    def threshold(self) -> float:
        if self._threshold is None:
            self._threshold = self._fit()
        return self._threshold

    def judge(self, seconds: float, subjects: Sequence[Hashable] | np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The scores of one window over the threshold, which then learns from them. `seconds` count from 1970."""
        threshold, day = self.threshold, int(seconds // DAY)
        if day not in self._days:
            self._begin(day, seconds)
        self._days[day] = self._days[day][0], seconds
        high = np.flatnonzero(scores > _TAIL_START)
        for index in high[np.argsort(-scores[high], kind="stable")[:_TAIL_PEAKS]]:
            key, peak = (day, subjects[index]), min(float(scores[index]), _MOST_LIFT * threshold)
            if peak > self._peaks.get(key, 0):
                self._peaks[key], self._threshold = peak, None
        return scores / threshold

    def _begin(self, day: int, seconds: float) -> None:
        self._days = dict([*self._days.items(), (day, (seconds, seconds))][-_MEMORY_DAYS:])
        self._peaks = {key: peak for key, peak in self._peaks.items() if key[0] in self._days}
        self._threshold = None

    def _fit(self) -> float:
        per_week = self._budget.per_week / len(self._budget.shares)
        least = max(1 + _USUAL_EXCESS * math.log(BaselineSettings.incidents_per_week / per_week), _TAIL_START)
        watched = sum(last - first for first, last in self._days.values())
        allowed = per_week / 7 * max(watched / DAY, _LEAST_DAYS)
        size = max(_TAIL_PEAKS, round(4 * allowed))
        if len(self._peaks) > 10 * size:
            self._peaks = dict(heapq.nlargest(5 * size, self._peaks.items(), key=lambda item: item[1]))
        *tail, start = heapq.nlargest(size + 1, [*self._peaks.values(), _TAIL_START])
        distrusted = math.ceil(_DISTRUSTED * len(tail))
        if len(tail) <= distrusted:
            return least
        excess = sum(min(peak, tail[distrusted]) - start for peak in tail)
        scale = (excess + _USUAL_EXCESS * _ITS_WEIGHT) / (len(tail) - distrusted + _ITS_WEIGHT)
        return max(least, start + scale * math.log(len(tail) / allowed))
