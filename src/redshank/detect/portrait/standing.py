"""How the baseline counts and judges one host."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.detect.baseline.counting.kernel import DAY, METRIC_NAMES, SPANS
from redshank.detect.baseline.detector import Baseline
from redshank.detect.baseline.methods.method import Window
from redshank.detect.baseline.methods.peak import Peak
from redshank.detect.baseline.metrics import METRICS, SCALE_NAMES
from redshank.detect.baseline.profiles import Moment
from redshank.detect.baseline.watch import Watch
from redshank.detect.baseline.wording import metric_of, natural
from redshank.detect.detector import LEAD_RATIO
from redshank.schema.addresses import ADDRESS
from redshank.schema.portrait import Approach, Level, Measure, Reference, Role

_MOST_WINDOWS = 28 * DAY
_BASIC = {"client": ("flows", "sent", "received", "peers"), "server": ("visits", "visitors", "taken", "served")}
_MOST_HIGH = 4


class _Judged(NamedTuple):
    watch: Watch
    window: Window
    usual: np.ndarray
    thresholds: np.ndarray


class Standing:
    def __init__(self, address: int, baseline: Baseline) -> None:
        self._address, self.profiles = address, baseline.profiles
        self._slot = -1
        self.role: Role | None = None
        self.nearest: Approach | None = None
        self.settled: Approach | None = None
        self._closeness = (0.0, 0.0)
        self._busiest = np.zeros((len(SPANS), len(METRICS)))
        self._alike = np.zeros_like(self._busiest)
        self._windows: list[deque[tuple[int, np.ndarray]]] = [deque(maxlen=_MOST_WINDOWS) for _ in SPANS]
        for watch in baseline.watches:
            watch.onlooker = self._look_on

    def profile(self) -> tuple[Measure, ...]:
        """The metrics in which it has anything to show."""
        if not self.role:
            return ()
        typical = [np.median([row for _, row in each] or [np.zeros(len(METRICS))], axis=0) for each in self._windows]
        heights = (self._busiest / self.profiles.ordinary).max(axis=0)
        high = [column for column in np.argsort(-heights, kind="stable")[:_MOST_HIGH] if heights[column] >= 1]
        named = {each.metric for each in (self.nearest, self.settled) if each}

        def level(scale: int, column: int) -> Level:
            alike = float(self._alike[scale, column]) if self._alike[scale].any() else None
            return Level(SCALE_NAMES[scale], float(typical[scale][column]), float(self._busiest[scale, column]), alike)

        return tuple(
            Measure(
                metric.label,
                metric.unit,
                tuple(level(scale, column) for scale in range(len(SPANS))),
                METRIC_NAMES[column] in _BASIC[self.role] or column in high or metric.label in named,
            )
            for column, metric in enumerate(METRICS)
            if heights[column]
        )

    def _look_on(self, watch: Watch, moment: Moment) -> None:
        if not self._find():
            return
        self._count(moment)
        if isinstance(watch.method, Peak):
            self._alike = watch.method.alike(self._slot).copy()
        is_first = moment.tick == self.profiles.learnt_at  # when all that came before is judged
        if self.profiles.learnt_at and self.profiles.counts[self._slot, -1 if is_first else 0].any():
            self._follow_scores(watch, moment.tick)

    def _find(self) -> bool:
        """A host that has long been silent loses its slot."""
        hosts = self.profiles.hosts
        if self._slot < 0 or hosts.address(self._slot) != self._address:
            self._slot = hosts.find(pl.Series([self._address], dtype=ADDRESS)).item()
        return self._slot >= 0

    def _follow_scores(self, watch: Watch, tick: int) -> None:
        thresholds, weighed = watch.peek_thresholds(), watch.weighed
        rows = np.flatnonzero(weighed.slots == self._slot).tolist() if weighed and weighed.tick == tick else []
        for index, scale in enumerate(watch.method.scales):
            window = watch.window(tick, scale, np.array([self._slot]))
            scores, usual = (each[0] for each in watch.method.judge(window))
            ratios, is_settled = np.nan_to_num(scores / thresholds), np.zeros(len(scores), np.bool_)
            judged = _Judged(watch, window, usual, thresholds)
            if weighed and rows:
                is_settled = weighed.is_settled[rows[0]]
                settled, ratios = ratios * is_settled, weighed.ratios[rows[0], index]
                if settled.max() > (self.settled.ratio if self.settled else LEAD_RATIO):
                    self.settled = self._approach(judged, int(settled.argmax()), float(settled.max()))
            # Where nothing scores, the nearest is the figure that comes closest to what is usual.
            shares = np.nan_to_num(window.values[0] / np.maximum(usual, 1e-9)) * (scores <= 0)
            column = int(ratios.argmax() if ratios.max() > 0 else shares.argmax())
            if (closeness := (float(ratios[column]), float(shares[column]))) > self._closeness:
                self._closeness, self.nearest = closeness, self._approach(judged, column, closeness[0])

    def _approach(self, judged: _Judged, column: int, ratio: float) -> Approach:
        method, (tick, scale, _, values), metric = judged.watch.method, judged.window, metric_of(column)
        seen, usual = float(values[0, column]), float(judged.usual[column])
        approach = Approach(
            method=method.name,
            metric=metric.label,
            unit=metric.unit,
            window=SCALE_NAMES[scale],
            start=self.profiles.time_of(tick // SPANS[scale] * SPANS[scale]),
            seen=natural(seen, column),
            usual=natural(usual, column),
            ratio=ratio,
        )
        if not isinstance(method, Peak):
            return approach
        # The score is linear in the figure's logarithm. A ratio also holds the weight that persistence has added.
        slope = self.profiles.margins_above(math.e * judged.usual, judged.usual)[column] / judged.thresholds[column]
        rise = math.log(seen / usual) / ratio if ratio else 1 / slope
        return replace(approach, limit=usual * math.exp(rise), set_by=self._set_by(method, scale, column))

    def _set_by(self, peak: Peak, scale: int, column: int) -> Reference:
        reference = peak.reference(self._slot, scale)[column]
        if reference <= self.profiles.ordinary[scale, column]:
            return "ordinary limit"
        return "hosts like it" if reference <= peak.alike(self._slot)[scale, column] else "own past"

    def _count(self, moment: Moment) -> None:
        counts = self.profiles.counts[self._slot].copy()
        self.role = "server" if self.profiles.hosts.is_server[self._slot] else "client"
        self._busiest = np.max([self._busiest, self.profiles.records[self._slot], counts], axis=0)
        for windows, span, row in zip(self._windows, SPANS, counts, strict=True):
            if windows and windows[-1][0] == moment.tick // span:
                windows.pop()
            if row.any():
                windows.append((moment.tick // span, row))
