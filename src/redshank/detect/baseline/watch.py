"""Stands around one method: judges each window, and decides what the method may learn from it."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from redshank.detect.baseline.coaching import Coach
from redshank.detect.baseline.counting.kernel import DAY, HOUR, METRIC_NAMES, SPANS, TICK_SECONDS
from redshank.detect.baseline.descriptors import describe
from redshank.detect.baseline.methods.levels import width_of
from redshank.detect.baseline.methods.method import Method, Window
from redshank.detect.baseline.metrics import FAMILIES
from redshank.detect.baseline.profiles import WEEK, Moment
from redshank.detect.budget import Budget
from redshank.detect.detector import LEAD_RATIO
from redshank.schema.findings import Level
from redshank.schema.settings import BaselineSettings

_NOTABLE = 0.35  # a lower score is no lead, however long it persists
_SLACK = 4 * HOUR
_ALIKE = 3  # a settled change may vary by this factor
_PACE = 0.5
_PERSISTENCE = 0.1  # added to a score's weight each time that the hours in which it was suspicious double
_SINCE, _LAST = range(2)


class Signal(NamedTuple):
    """The column in which a host's window stood out most."""

    tick: int
    slot: int
    scale: int
    column: int
    value: float
    usual: float
    ratio: float
    hours: int  # in which the host has been suspicious, with no day's rest between
    levels: tuple[Level, ...] = ()  # every figure that was above the usual


class Weighed(NamedTuple):
    """The hosts that had a notable score in a tick."""

    tick: int
    slots: np.ndarray
    ratios: np.ndarray  # by host, scale and column
    is_settled: np.ndarray  # by host and column


class Watch:
    def __init__(self, method: Method, budget: Budget, settings: BaselineSettings, coach: Coach) -> None:
        self.method, self._coach = method, coach
        self._profiles, self._settling = method.profiles, settings.settling_hours * HOUR
        hosts, width = method.hosts, width_of(method)
        self._families = np.array(FAMILIES + [max(FAMILIES) + 1] * (width - len(FAMILIES)))
        self._members = self._families == np.unique(self._families)[:, None]
        self.share = budget.share(len(self._members))
        self._alarmed = hosts.column(f"{method.name} alarmed", dtype=np.int32)  # the tick of the last alarm
        self._suspicion = hosts.column(f"{method.name} suspicion", 2, dtype=np.int32)  # the last hour, and how many
        self._changes = hosts.column(f"{method.name} changes", 2, width, dtype=np.int32)  # ticks: since and last
        self._reported = method.column("reported", 2, width)  # the most in five minutes, and in an hour
        self.weighed: Weighed | None = None
        self.onlooker: Callable[[Watch, Moment], None] | None = None  # called between judging and learning

    def peek_thresholds(self) -> np.ndarray:
        """By column. A share keeps what it fits, so a copy is asked, and looking changes no verdict."""
        return np.asarray(copy(self.share).thresholds[self._families])

    def step(self, moment: Moment) -> list[Signal]:
        profiles, method = self._profiles, self.method
        is_first, active = moment.tick == profiles.learnt_at, moment.active
        self._alarmed[self._coach.tainted(moment.tick)] = moment.tick  # so nothing is learnt of them, or settles
        signals = (
            self._judge(moment.tick, profiles.active(2) if is_first else active, is_first) if profiles.learnt_at else []
        )
        if self.onlooker:
            self.onlooker(self, moment)
        for scale in method.scales:
            if scale < moment.closing:
                slots = np.flatnonzero(method.hosts.hours[: method.hosts.size]) if scale else active
                is_trusted = self._alarmed[slots] // SPANS[scale] != moment.tick // SPANS[scale]
                method.follow(self.window(moment.tick, scale, slots), is_trusted)
        if moment.closing > 1 or moment.ends_learning:
            self.share.subjects = int(np.count_nonzero(method.hosts.hours[: method.hosts.size]))
        if moment.closing > 1:
            method.pass_hour()
        if moment.ends_learning:
            method.start_judging()
        return signals

    def window(self, tick: int, scale: int, slots: np.ndarray) -> Window:
        values, descriptors = self._profiles.counts[slots, scale], self._profiles.descriptors
        if self.method.has_descriptors and descriptors:
            shapes = np.exp(describe(descriptors.recent[slots]), dtype=np.float32)
            values = np.hstack([values, shapes.reshape(len(slots), width_of(self.method) - values.shape[1])])
        return Window(tick, scale, slots, values)

    def _judge(self, tick: int, slots: np.ndarray, is_first: bool) -> list[Signal]:
        windows = [self.window(tick, scale, slots) for scale in self.method.scales]
        verdicts = [self.method.judge(window) for window in windows]
        scores = np.stack([verdict.scores for verdict in verdicts], axis=1)  # by host, scale and column
        usual = np.stack([np.broadcast_to(verdict.usual, verdict.scores.shape) for verdict in verdicts], axis=1)
        is_held = self._heed_verdicts(windows, scores, usual)
        chosen = np.flatnonzero(scores.max(axis=(1, 2)) > _NOTABLE)
        if not len(chosen):
            self.share.watch(tick * TICK_SECONDS)
            return []
        slots, scores, usual, is_high = slots[chosen], scores[chosen], usual[chosen], scores[chosen] > 0
        values = np.stack([window.values[chosen] for window in windows], axis=1)
        if is_first:
            self.share.prime(tick * TICK_SECONDS, slots, self._by_family(scores.max(axis=1)))
        else:
            scores *= self._keeps_pace(tick, slots, values)
        ratios, hours = self._weigh(tick, slots, scores, is_held[chosen])
        signals = []
        for row in np.flatnonzero(ratios.max(axis=(1, 2)) >= LEAD_RATIO).tolist():
            index, column = divmod(int(ratios[row].argmax()), ratios.shape[2])
            value, then, ratio = (float(each[row, index, column]) for each in (values, usual, ratios))
            place = int(slots[row]), windows[index].scale, column
            levels = self._levels(slots[row], is_high[row], values[row], usual[row])
            signals.append(Signal(tick, *place, value, then, ratio, int(hours[row]), levels))
        return signals

    def _heed_verdicts(self, windows: list[Window], scores: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Corrects the scores and the usual figures. Returns, by host and column, what may not settle."""
        tick, _, slots, _ = windows[0]
        is_held = np.repeat((self._alarmed[slots] == tick)[:, None], scores.shape[2], axis=1)
        for row, levels in self._coach.levels(slots):
            values = np.stack([window.values[row] for window in windows])
            is_held[row] |= self._coach.correct(levels[:, self.method.scales], values, scores[row], usual[row])
        return is_held

    def _levels(self, slot: int, is_high: np.ndarray, values: np.ndarray, usual: np.ndarray) -> tuple[Level, ...]:
        host, scales = self.method.hosts.address(slot), self.method.scales
        return tuple(
            Level(host, METRIC_NAMES[column], scales[index], float(values[index, column]), float(usual[index, column]))
            for index, column in np.argwhere((is_high & (values > usual))[:, : len(METRIC_NAMES)]).tolist()
        )

    def _weigh(
        self, tick: int, slots: np.ndarray, scores: np.ndarray, is_held: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores over their thresholds, allowing for what has settled and what persists; and each host's hours."""
        levels = np.stack([self.window(tick, scale, slots).values for scale in range(2)], axis=1)
        thresholds = self.share.thresholds[self._families]
        is_settled = self._is_settled(tick, slots, levels, scores.max(axis=1)) & ~is_held
        scores = scores * ~is_settled[:, None]
        hours = self._count_hours(tick, slots, (scores >= LEAD_RATIO * thresholds).any(axis=(1, 2)))
        scores *= (1 + _PERSISTENCE * np.log2(hours))[:, None, None]
        highest = scores.max(axis=1)
        self.share.judge(tick * TICK_SECONDS, slots, self._by_family(highest))
        is_alarm = (highest >= thresholds).any(axis=1)
        if is_alarm.any():
            self._note_changes(tick, slots[is_alarm], levels[is_alarm], highest[is_alarm] > 0)
        self.weighed = Weighed(tick, slots, scores / thresholds, is_settled)
        return self.weighed.ratios, hours

    def _by_family(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray((scores[:, None] * self._members).max(axis=2))

    def _keeps_pace(self, tick: int, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        """A long window counts only while its figure is still growing, or one burst would alarm until midnight."""
        ticks = np.array([tick % SPANS[scale] + 1 for scale in self.method.scales])
        growth, before = values.copy(), self._profiles.before[slots][:, self.method.scales]
        growth[:, :, : before.shape[2]] -= before
        return np.asarray(~(growth * ticks[:, None] < _PACE * values))

    def _is_settled(self, tick: int, slots: np.ndarray, levels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Whether a column is as it was when it was reported, most of a day ago, and has kept coming back since."""
        since, last = self._changes[slots].transpose(1, 0, 2)
        is_alike = ~(levels > _ALIKE * self._reported[slots]).any(axis=1)
        is_settled: np.ndarray = self._goes_on(tick, since, last) & (tick - since >= self._settling) & is_alike
        self._changes[slots, _LAST] = np.where(is_settled & (scores > 0), tick, last)
        return is_settled

    def _goes_on(self, tick: int, since: np.ndarray, last: np.ndarray) -> np.ndarray:
        """By the next day, or a week later. What has settled may also rest for a weekend."""
        rest, has_settled = tick - last, last - since >= self._settling
        is_resting = has_settled & (rest - self._profiles.paused_since(last) <= WEEK)
        is_back = (rest <= DAY + _SLACK) | (abs(rest - WEEK) <= _SLACK) | is_resting
        return np.asarray((last > 0) & is_back & (has_settled | ~self._profiles.is_replayed(last)))

    def _note_changes(self, tick: int, slots: np.ndarray, levels: np.ndarray, is_blamed: np.ndarray) -> None:
        """A change that has outgrown what was reported, or that had ended, starts its time anew."""
        since, last = self._changes[slots].transpose(1, 0, 2)
        is_new = is_blamed & (~self._goes_on(tick, since, last) | (tick - since >= self._settling))
        self._changes[slots] = np.stack([np.where(is_new, tick, since), np.where(is_blamed, tick, last)], axis=1)
        self._reported[slots] = np.fmax(self._reported[slots] * ~is_new[:, None], levels * is_blamed[:, None])
        self._alarmed[slots] = tick

    def _count_hours(self, tick: int, slots: np.ndarray, is_suspicious: np.ndarray) -> np.ndarray:
        last, hours = self._suspicion[slots].T
        hour = tick // HOUR
        hours = hours * (hour - last <= 24) + (is_suspicious & (hour != last))
        self._suspicion[slots] = np.column_stack([np.where(is_suspicious, hour, last), hours])
        return np.asarray(np.maximum(hours, 1))
