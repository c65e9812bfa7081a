"""Runs the chosen methods on one set of profiles, and joins their signals into episodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from redshank.detect.baseline.coaching import Coach
from redshank.detect.baseline.counting.kernel import HOUR, METRIC_NAMES, TICK_SECONDS
from redshank.detect.baseline.flow_rows import home_flows
from redshank.detect.baseline.methods.method import Method
from redshank.detect.baseline.profiles import Moment, Profiles
from redshank.detect.baseline.watch import Signal, Watch
from redshank.detect.baseline.wording import Past, flows_behind, metric_of, particulars
from redshank.detect.detector import Detector, Finding
from redshank.detect.site import Site
from redshank.schema.findings import Evidence, Level
from redshank.schema.settings import Settings
from redshank.schema.verdicts import Lessons
from redshank.schema.wording import counted, duration

_EPISODE_GAP = 2 * HOUR
_MOST_LEADS = 10  # of each method in a pane
_LEAST_RECENT = 50_000  # flows that are kept to explain from, however small the panes


@dataclass
class Episode:
    watch: Watch
    past: Past
    best: Signal
    last: int  # the tick of the last signal, or of the last alarm if there was one
    is_told: bool = False  # whether `evidence` is of the best signal
    evidence: Evidence | None = None
    first_alarm: Signal | None = None
    start: datetime | None = None  # of the flows behind that alarm
    levels: tuple[Level, ...] = ()  # the highest of each


class Baseline(Detector):
    name = "baseline"

    def __init__(self, settings: Settings, site: Site, methods: Mapping[str, type[Method]]) -> None:
        super().__init__(settings, site)
        self.profiles = Profiles(settings, any(method.has_descriptors for method in methods.values()))
        self.coach = Coach(self.profiles)
        self.watches = [
            Watch(method(name, self.profiles), site.budget, settings.baseline, self.coach)
            for name, method in methods.items()
        ]
        self._episodes: dict[tuple[str, int, bool], Episode] = {}
        self._recent: list[pl.DataFrame] = []
        self._told: list[Evidence] = []
        self._has_volumes = False

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        if not self._recent:
            self.profiles.contacted_by(0)  # compiled with the other kernels, not on the day of the first anomaly
        earlier = self._recent and [pl.concat(self._recent).tail(max(len(self._recent[-1]), _LEAST_RECENT))]
        self._recent = [*earlier, home_flows(pane)]
        self._has_volumes |= bool(pane["src_bytes"].max())
        return self._follow(self.profiles.add(self._recent[-1]))

    def finish(self) -> pl.DataFrame | None:
        return self._follow(self.profiles.finish())

    def teach(self, lessons: Lessons) -> None:
        self.coach.teach(lessons)

    def explain(self, finding: Finding) -> Evidence:
        return self._told[finding["example"]]

    @property
    def caveats(self) -> list[str]:
        profiles, notes = self.profiles, []
        if self._recent and not profiles.hosts.size:
            notes.append(
                "no host of the home network is in this input, so the baseline has none to learn and anomalies were "
                "not checked (--home-net names that network)"
            )
        elif self._recent and not profiles.learnt_at:
            seen = min((profiles.watched + 1) * TICK_SECONDS, self.site.seconds)
            seen = min(seen, 3600 * self.settings.baseline.learning_hours - 1)  # its last window has not closed
            seen = seen // 60 * 60 or seen  # rounded up, it could be all that is needed
            needed = duration(3600 * self.settings.baseline.learning_hours)
            notes.append(
                f"too short to learn from: the baseline has seen {duration(seen)} of traffic and needs {needed}, "
                "so anomalies were not checked"
            )
        elif self._recent:
            methods = [watch.method for watch in self.watches]
            notes += [f"{each.name} judged nothing: it first learns from {each.lack}" for each in methods if each.lack]
            if not self._has_volumes:
                notes.append("no byte counts in this input: the baseline did not check volumes")
        if profiles.hosts.refused:
            notes.append(f"the baseline is full at {counted(profiles.hosts.size, 'host')}, and leaves out the rest")
        if profiles.late:
            notes.append(
                f"the baseline left out {counted(profiles.late, 'flow')} that came over an hour out of order "
                "(sort the input by time, oldest first)"
            )
        return notes

    def _follow(self, moments: Iterable[Moment]) -> pl.DataFrame | None:
        touched: dict[int, Episode] = {}
        self.coach.notice(self._recent)
        for moment in moments:
            for watch in self.watches:
                touched |= {
                    id(episode): episode for episode in (self._join(watch, each) for each in watch.step(moment))
                }
        oldest = self.profiles.tick - _EPISODE_GAP
        self._episodes = {key: episode for key, episode in self._episodes.items() if episode.last >= oldest}
        self._told = [
            evidence for episode in self._worth_telling(touched.values()) if (evidence := self._tell(episode))
        ]
        if not self._told:
            return None
        ratios = [each.strength / (1 - each.strength) for each in self._told]
        return pl.DataFrame({"ratio": ratios, "start": [each.start for each in self._told]}).with_row_index("example")

    def _join(self, watch: Watch, signal: Signal) -> Episode:
        key = watch.method.name, signal.slot, metric_of(signal.column).is_inbound
        episode = self._episodes.get(key)
        if not episode or signal.tick - episode.last > _EPISODE_GAP:
            past = Past(self.profiles.records[signal.slot].copy(), int(self.profiles.hosts.hours[signal.slot]))
            episode = self._episodes[key] = Episode(watch, past, signal, signal.tick)
        if signal.ratio >= 1 and not episode.first_alarm:
            episode.first_alarm = signal
        if signal.ratio >= 1 or episode.best.ratio < 1:
            episode.last = signal.tick
        own = (each for each in signal.levels if metric_of(METRIC_NAMES.index(each.metric)).is_inbound == key[2])
        ascending = sorted((*episode.levels, *own), key=lambda each: each.value)
        episode.levels = tuple(sorted({(each.metric, each.scale): each for each in ascending}.values()))
        if signal.ratio > episode.best.ratio:
            episode.best, episode.is_told = signal, False
        return episode

    def _worth_telling(self, episodes: Iterable[Episode]) -> Iterable[Episode]:
        """Words cost a pass over the flows, so only the strongest leads get them."""
        ranked = sorted(episodes, key=lambda episode: -episode.best.ratio)
        for watch in self.watches:
            own = [episode for episode in ranked if episode.watch is watch]
            alarms = sum(episode.best.ratio >= 1 for episode in own)
            yield from own[: min(alarms + _MOST_LEADS, self.settings.windows.max_findings + 1)]

    def _tell(self, episode: Episode) -> Evidence | None:
        signal, method, earlier = episode.best, episode.watch.method, episode.evidence
        flows = pl.concat(self._recent)
        if not episode.is_told and (finding := flows_behind(signal, flows, self.profiles)):
            host, is_inbound = self.profiles.hosts.address(signal.slot), metric_of(signal.column).is_inbound
            evidence = self.evidence(
                finding | {"ratio": signal.ratio, "src_ip": host},
                detector=method.name,
                subject=f"{host} {'in' if is_inbound else 'out'}",
                techniques=(),
                **particulars(signal, finding, episode.past, method.usual_is, flows, self.profiles),
            )
            if (first := episode.first_alarm) and not episode.start:  # so the id is the same wherever panes are cut
                behind = first is not signal and flows_behind(first, flows, self.profiles)
                episode.start = (behind or finding)["start"]
            evidence = replace(evidence, start=min(episode.start or evidence.start, evidence.end))
            if earlier:
                evidence = replace(evidence, revises_since=min(earlier.start, evidence.start))
            episode.evidence, episode.is_told = evidence, True
        if episode.evidence and episode.last > signal.tick:
            end = min(self.profiles.time_of(episode.last + 1), self.site.end or episode.evidence.end)
            episode.evidence = replace(episode.evidence, end=max(end, episode.evidence.end))
        return episode.evidence and replace(episode.evidence, levels=episode.levels)
