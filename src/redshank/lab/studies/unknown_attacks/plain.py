"""The two plain methods that the detectors must beat. Each scores every minute of every home host."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from redshank.detect.outcomes import IS_ARP, SECONDS, with_outcomes
from redshank.lab.studies.unknown_attacks.alarms import SLACK, PlainAlarm
from redshank.lab.studies.unknown_attacks.days import Day
from redshank.lab.studies.unknown_attacks.parties import among, numbers
from redshank.lab.studies.unknown_attacks.splicing import Splice
from redshank.native.jit import Array
from redshank.schema.addresses import address_text
from redshank.schema.settings import IncidentSettings

PACKET_RATE, FOREST = PLAIN_METHODS = ("plain packet rate", "plain isolation forest")
_MINUTE = timedelta(minutes=1)
_LINK_GAP = timedelta(hours=IncidentSettings.link_hours)
_COLUMNS = ("src_packets", "dst_packets", "src_bytes", "dst_bytes", "dst_port", "proto")
_KEYS = ("host", "is_opener", "minute")
_MOST_ALARMS = 20_000  # far more than any threshold on the curve lets through


@dataclass(frozen=True)
class PlainAlarms:
    scored: list[tuple[float, PlainAlarm]]  # by host, then by time

    def incidents(self, threshold: float) -> list[list[PlainAlarm]]:
        """The alarms of one host are one incident, until there is a pause longer than the link gap."""
        incidents: list[list[PlainAlarm]] = []
        for alarm in (alarm for score, alarm in self.scored if score >= threshold):
            if incidents and _continues(incidents[-1][-1], alarm):
                incidents[-1].append(alarm)
            else:
                incidents.append([alarm])
        return incidents


def _continues(last: PlainAlarm, alarm: PlainAlarm) -> bool:
    return last.sources + last.targets == alarm.sources + alarm.targets and alarm.start - last.end <= _LINK_GAP


class PlainMethods:
    """The forest is fitted on the day's first quarter, which no splice touches, and judges the rest."""

    def __init__(self, day: Day, seed: int) -> None:
        from sklearn.ensemble import IsolationForest

        self._day, self._fitted_until = day, day.start + day.quarter
        early = self._by_host(day.batch["flows"]).filter(pl.col("end") <= self._fitted_until)
        self._forest = IsolationForest(random_state=seed).fit(_features(early)) if len(early) else None

    def run(self, spliced: Splice | None) -> dict[str, PlainAlarms]:
        flows = self._by_host(self._day.batch["flows"] if spliced is None else _around(spliced))
        return {PACKET_RATE: _alarms(self._packet_rates(flows)), FOREST: _alarms(self._outliers(flows))}

    def _by_host(self, flows: pl.DataFrame) -> pl.DataFrame:
        """A flow belongs to the home host that opened it, or else to the one that an outsider aimed it at."""
        home, flows = self._day.home, with_outcomes(flows.filter(~IS_ARP))
        host = pl.when(home.holds("src_ip")).then("src_ip").when(home.holds("dst_ip")).then("dst_ip")
        return flows.with_columns(host=host, is_opener=home.holds("src_ip")).drop_nulls("host")

    def _packet_rates(self, flows: pl.DataFrame) -> pl.DataFrame:
        """A log does not say when in a flow its packets came, so they are spread evenly over its minutes."""
        first, last = (pl.col(name).dt.truncate("1m") for name in ("start", "end"))
        share = (pl.col("src_packets") + pl.col("dst_packets")) / ((last - first).dt.total_minutes() + 1)
        minutes = pl.datetime_ranges(
            pl.max_horizontal(first, self._day.start.replace(second=0, microsecond=0)), last, "1m"
        )
        spread = flows.select("host", "is_opener", minute=minutes, score=share).explode("minute").drop_nulls()
        return spread.group_by(_KEYS).agg(pl.col("score").sum().round(3))

    def _outliers(self, flows: pl.DataFrame) -> pl.DataFrame:
        flows = flows.filter(pl.col("end") > self._fitted_until) if self._forest else flows.clear()
        scores = -self._forest.score_samples(_features(flows)) if self._forest and len(flows) else []
        scored = flows.with_columns(minute=pl.col("start").dt.truncate("1m"), score=pl.Series(scores, dtype=pl.Float64))
        return scored.group_by(_KEYS).agg(pl.max("score"))


def _around(spliced: Splice) -> pl.DataFrame:
    """Only these flows bear on whether the splice is flagged."""
    host, margin = numbers([spliced.host]), SLACK + 2 * _MINUTE
    return spliced.batch["flows"].filter(
        among("src_ip", host) | among("dst_ip", host),
        pl.col("start") <= spliced.end + margin,
        pl.col("end") >= spliced.start - margin,
    )


def _features(flows: pl.DataFrame) -> Array:
    return flows.select(SECONDS, *_COLUMNS).select(pl.all().fill_null(0).clip(lower_bound=0).log1p()).to_numpy()


def _alarms(minutes: pl.DataFrame) -> PlainAlarms:
    strongest = minutes.top_k(_MOST_ALARMS, by=["score", *_KEYS]).sort("host", "minute", "is_opener")
    scored = []
    for host, is_opener, minute, score in strongest.select(*_KEYS, "score").iter_rows():
        named = (address_text(host),)
        scored.append((score, PlainAlarm(named * is_opener, named * (not is_opener), minute, minute + _MINUTE)))
    return PlainAlarms(scored)
