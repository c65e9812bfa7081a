"""Odd packets, gathered into one episode for each client and service."""

import math
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from redshank.detect.budget import DAY
from redshank.detect.detector import (
    LEAD_RATIO,
    Detector,
    Finding,
    Need,
    chart,
    chart_points,
    hosts_phrase,
    seconds_of,
    summarise,
)
from redshank.detect.site import Site
from redshank.detect.two_tier.kernels.judging import Verdicts
from redshank.detect.two_tier.kernels.mixtures import ENOUGH_PACKETS
from redshank.detect.two_tier.points import telling
from redshank.detect.two_tier.tiers import Tiers
from redshank.detect.two_tier.wording import differences, opening, service_phrase
from redshank.native.jit import Array
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS
from redshank.schema.wording import counted, duration

_SUBJECT = ("src_ip", "proto", "dst_port")
_SLICE, _GAP = "1m", timedelta(hours=1)
_MESSAGES = 8  # so many wholly odd messages in a row score 1
_WORST = ("oddness", "point", "usual", "head")


class TwoTier(Detector):
    name = "two-tier"
    table = "packets"
    grouped_by = "dst_port"
    needs = Need(("variety",), "packet payloads", "unusual payloads")

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._tiers, self._share = Tiers(settings), site.budget.share()
        sums = pl.sum("packets", "replies", "messages"), pl.max("window"), pl.min("src_port"), *_worst_packet()
        self._odd = self.tally((*_SUBJECT, "dst_ip", "slice"), *sums, worth=pl.col("messages"))
        self._has_looked, self._judged = False, 0
        self._latest: pl.DataFrame | None = None

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        self._has_looked = True
        packets = telling(pane)
        if packets.is_empty() or not (judged := self._tiers.judge(packets)):
            return None
        packets, _, verdicts = judged
        is_request = ~packets["is_reply"].to_numpy()
        self._judged += int(np.count_nonzero(is_request & (verdicts.oddness >= 0)))
        odd = _odd_packets(*judged)
        episodes = _episodes(self._odd.add(odd, now).join(odd, on=_SUBJECT, how="semi"))
        episodes = episodes.filter(pl.col("end") >= packets["time"].min())
        return self._remember(episodes.with_columns(ratio=self._ratios(episodes, packets["time"])))

    def finish(self) -> pl.DataFrame | None:
        """The same findings again: flows lag behind packets, so only now is the home network sure to be known."""
        return self._latest

    def _remember(self, findings: pl.DataFrame) -> pl.DataFrame:
        findings = findings.filter(pl.col("ratio") >= LEAD_RATIO)
        every = findings if self._latest is None else pl.concat([self._latest, findings])
        latest = every.unique((*_SUBJECT, "start"), keep="last", maintain_order=True)
        self._latest = latest.tail(self.settings.windows.max_findings)
        return findings

    def _ratios(self, episodes: pl.DataFrame, times: pl.Series) -> Array:
        """Day by day, as the budget also counts the days on which nothing was odd."""
        days, ratios = episodes["end"].dt.epoch("s").to_numpy() // DAY, np.zeros(len(episodes))
        for day in (times.dt.epoch("s") // DAY).unique().sort():
            today = episodes.filter(days == day)
            ratios[days == day] = self._share.judge(day * DAY, today["src_ip"].to_list(), today["score"].to_numpy())
        return ratios

    def explain(self, finding: Finding) -> Evidence:
        count, hosts, service = finding["packets"], hosts_phrase(finding), service_phrase(finding)
        contrast, observations = differences(finding)
        answers = f". {counted(finding['replies'], 'packet')} in reply stood out too" if finding["replies"] else ""
        return self.evidence(
            finding,
            subject=" ".join(str(finding[name]) for name in _SUBJECT),
            action=f"sent unusual payloads to {hosts} on {service}",
            summary=(
                f"{counted(count, 'packet')} to {hosts} in {duration(seconds_of(finding))} were unlike the usual "
                f"requests on {service}. The oddest begins {opening(finding)} and {contrast}{answers}"
            ),
            techniques=(),
            observations=(self.count("unusual packets", count, "packets", 0), *observations),
            chart=chart(finding, "bars", "Unusual packets in each minute", "packets"),
        )

    @property
    def evicted(self) -> int:
        return super().evicted + self._tiers.evicted

    @property
    def caveat(self) -> str | None:
        if self._judged or not self._has_looked:
            return None
        seen, needed = self._tiers.seen, self.settings.two_tier.learning_packets
        if seen <= needed:
            return f"two-tier judged nothing: it learns from {needed:,} payloads first, and this input has {seen:,}"
        return f"two-tier judged nothing: after its learning, no service had had {ENOUGH_PACKETS} requests"


def _odd_packets(packets: pl.DataFrame, points: Array, verdicts: Verdicts) -> pl.DataFrame:
    """Replies are counted, but never held against anyone. The later parts of a message add little to its first."""
    rows = np.flatnonzero(verdicts.oddness > 0)
    arrays = {"oddness": verdicts.oddness, "window": verdicts.window, "point": points, "usual": verdicts.usual}
    odd = packets[rows].with_columns(pl.Series(name, values[rows]) for name, values in arrays.items())
    is_request = ~pl.col("is_reply")
    return odd.select(
        *ENDPOINTS,
        "point",
        "usual",
        "head",
        pl.col("oddness", "window") * is_request,
        start="time",
        end="time",
        slice=pl.col("time").dt.truncate(_SLICE),
        packets=is_request.cast(pl.Int64),
        replies=pl.col("is_reply").cast(pl.Int64),
        messages=pl.col("oddness").cast(pl.Float64) * is_request / (1 + pl.col("part")) ** 2,
    )


def _worst_packet() -> list[pl.Expr]:
    return [pl.col(name).get(pl.col("oddness").arg_max()) for name in _WORST]


def _episodes(slices: pl.DataFrame) -> pl.DataFrame:
    """The score joins how dense the odd packets were, in the worst window, with how many they were."""
    is_new = (pl.col("start") - pl.col("end").cum_max().shift() > _GAP).fill_null(True)
    return (
        slices.filter(pl.col("packets") > 0)
        .sort("start", *ENDPOINTS)
        .with_columns(episode=is_new.cum_sum().over(_SUBJECT))
        .group_by(*_SUBJECT, "episode", maintain_order=True)
        .agg(
            *summarise("packets"),
            *_worst_packet(),
            pl.sum("packets", "replies"),
            chart_points(pl.col("packets")),
            score=pl.max("window").sqrt() * pl.sum("messages").log1p() / math.log1p(_MESSAGES),
        )
    )
