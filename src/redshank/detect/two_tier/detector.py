"""Holds episodes of odd packets against the budget, and explains them."""

from datetime import datetime

import numpy as np
import polars as pl

from redshank.detect.budget import DAY
from redshank.detect.detector import (
    LEAD_RATIO,
    Detector,
    Finding,
    Need,
    chart,
    hosts_phrase,
    seconds_of,
)
from redshank.detect.site import Site
from redshank.detect.two_tier.episodes import SUBJECT, episodes_in, odd_packets, worst_packet
from redshank.detect.two_tier.kernels.mixtures import ENOUGH_PACKETS
from redshank.detect.two_tier.points import telling
from redshank.detect.two_tier.tiers import Tiers
from redshank.detect.two_tier.wording import differences, opening, service_phrase
from redshank.native.jit import Array
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration

_MOST_EPISODES = 2000


class TwoTier(Detector):
    name = "two-tier"
    table = "packets"
    grouped_by = "dst_port"
    needs = Need(("variety",), "packet payloads", "unusual payloads")

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._tiers, self._share = Tiers(settings), site.budget.share()
        sums = pl.sum("packets", "replies", "messages"), pl.max("window"), pl.min("src_port"), *worst_packet()
        self._odd = self.tally((*SUBJECT, "dst_ip", "slice"), *sums, worth=pl.col("messages"))
        self._has_looked, self._requests, self._judged = False, 0, 0
        self._latest: pl.DataFrame | None = None

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        self._has_looked = True
        packets = telling(pane)
        if packets.is_empty() or not (judged := self._tiers.judge(packets)):
            return None
        packets, _, verdicts = judged
        is_request = ~packets["is_reply"].to_numpy()
        self._requests += int(np.count_nonzero(is_request))
        self._judged += int(np.count_nonzero(is_request & (verdicts.oddness >= 0)))
        odd = odd_packets(*judged)
        slices = self._odd.add(odd, now).join(odd, on=SUBJECT, how="semi", maintain_order="left")
        episodes = episodes_in(slices, packets.select(pl.min("time")).item(), _MOST_EPISODES)
        return self._remember(episodes.with_columns(ratio=self._ratios(episodes, packets["time"])))

    def finish(self) -> pl.DataFrame | None:
        """The same findings again: flows lag behind packets, so only now is the home network sure to be known."""
        return self._latest

    def _remember(self, findings: pl.DataFrame) -> pl.DataFrame:
        findings = findings.filter(pl.col("ratio") >= LEAD_RATIO)
        every = findings if self._latest is None else pl.concat([self._latest, findings])
        latest = every.unique((*SUBJECT, "start"), keep="last", maintain_order=True)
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
            subject=" ".join(str(finding[name]) for name in SUBJECT),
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
        if 2 * self._judged > self._requests or not self._has_looked:
            return None
        if self._judged:
            return f"two-tier judged only {self._judged:,} of {self._requests:,} requests: it was learning on the rest"
        seen, needed = self._tiers.seen, self.settings.two_tier.learning_packets
        if seen <= needed:
            return f"two-tier judged nothing: it learns from {needed:,} payloads first, and this input has {seen:,}"
        return f"two-tier judged nothing: after its learning, no service had had {ENOUGH_PACKETS} requests"
