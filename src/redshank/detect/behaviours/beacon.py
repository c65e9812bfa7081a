"""A host checks in with the same destination on a timer, or keeps trying one that never answers.

So do update checks and telemetry. A proven rhythm therefore only opens the case, and points decide it: for how long it
has kept up, for jitter, which honest timers have no use for, and for a destination that is rare, new or anonymous.
"""

import math
from datetime import datetime

import polars as pl

from redshank.detect.behaviours import destinations
from redshank.detect.behaviours.destinations import CHANNEL, LEAVES_HOME
from redshank.detect.behaviours.logins import could_be_login
from redshank.detect.detector import (
    AT_MOST_A_LEAD,
    LEAD_RATIO,
    Detector,
    Finding,
    chart,
    chart_points,
    seconds_of,
    summarise,
)
from redshank.detect.outcomes import IS_ARP, IS_TCP, IS_UDP, SECONDS, sent
from redshank.detect.rhythm import Rhythms, rhythm_evidence
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import Evidence, Observation
from redshank.schema.protocols import PROTOCOL_NAMES, SYN, TCP, UDP
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS
from redshank.schema.wording import counted, duration

_HOUSEKEEPING_PORTS = (53, 67, 68, 123, 137, 138, 161, 162, 500, 514, 546, 547, 853, 3478, 4500)
_REMEMBERED_EVENTS = 240
_MANY_DEAD_PEERS = 5
_PERIOD = (pl.col("log_gaps") / pl.col("steady")).exp()
_IS_RAPID = _PERIOD <= 7
_STEPS = pl.col("steps")
# Where gaps vary by more than two thirds, few are steady. But they have a longest, which arrivals at random lack.
_MAY_BE_LOOSE = (_STEPS >= 100) & (pl.col("steady") >= 0.42 * _STEPS) & (pl.col("exact") <= 0.15 * _STEPS)
_IS_LOOSE = (
    _MAY_BE_LOOSE & (pl.col("gaps") >= 100) & (pl.col("spread") <= 0.65)
)  # 0.58 at most for a timer; 1 by chance
_IS_JITTERED = (pl.col("steady") >= 0.85 * _STEPS) & (pl.col("exact") <= 0.55 * _STEPS) & (_PERIOD >= 5)


class Beacon(Detector):
    name = "beacon"
    splits = True

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits = settings.beacon
        self._rhythms = Rhythms(settings.windows)
        self._recent = pl.DataFrame()

    @property
    def evicted(self) -> int:
        return self._rhythms.evicted

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        columns = ("start", "end", *ENDPOINTS, "peer", "server_name", "from_home", "answered")
        check_ins = pane.lazy().filter(self.own, self._is_check_in()).select(*columns, CHANNEL, size="src_data")
        flows = self.site.popularity.without_popular(check_ins, self.settings.destinations.common_clients).collect()
        if flows.is_empty():
            return None
        channels, events = self._rhythms.follow(flows)
        suspects = self._suspects(channels)
        events = events.join(suspects, on="channel", how="semi", maintain_order="left")
        if events.is_empty():
            return None
        channels = self._with_recent_events(suspects, events).with_columns(pl.col("has_rhythm") | _IS_LOOSE)
        if (channels := channels.filter(pl.col("has_rhythm") | pl.col("is_retrying"))).is_empty():
            return None
        channels = destinations.with_signs(channels, pane, self.site, self.settings.destinations)
        return channels.filter(
            SECONDS.ge(self._limits.min_seconds), ~pl.col("is_popular"), ~pl.col("is_swarm")
        ).with_columns(
            ratio=pl.max_horizontal(self._rhythm_ratio(), self._retry_ratio()), is_jittered=_IS_JITTERED, period=_PERIOD
        )

    def _suspects(self, channels: pl.DataFrame) -> pl.DataFrame:
        failed = pl.col("failed")
        is_retrying = (failed >= pl.col("events") / 2) & (failed >= LEAD_RATIO * self._limits.retries)
        has_rhythm = rhythm_evidence() >= -math.log(self._limits.false_alarm_odds)
        suspects = channels.filter(is_retrying | has_rhythm | _MAY_BE_LOOSE)
        return suspects.with_columns(is_retrying=is_retrying, has_rhythm=has_rhythm)

    def _with_recent_events(self, suspects: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
        """The table holds only numbers. Who and where come from the suspects' latest connections."""
        recent = pl.concat([self._recent, events]).tail(self.settings.windows.max_state_rows)
        self._recent = recent.filter(pl.int_range(pl.len(), 0, -1).over("channel") <= _REMEMBERED_EVENTS)
        active = recent.join(suspects, on="channel", maintain_order="left", suffix="_of_all")
        active = active.filter(pl.col("start") >= pl.col("start_of_all")).select(*recent.columns, count=1)
        details = (
            *destinations.channel_facts(),
            pl.median("size", "gap"),
            pl.count("gap").alias("gaps"),
            (pl.std("gap") / pl.mean("gap")).alias("spread"),
            chart_points(pl.col("gap").fill_null(0)),
        )
        return active.group_by("channel").agg(*summarise("count"), *details).drop("start").join(suspects, on="channel")

    def _is_check_in(self) -> pl.Expr:
        """A new connection. Inbound, it must be a real exchange, since outsiders probe on timers too."""
        is_opening = ~IS_TCP | pl.coalesce(sent("src", SYN), pl.col("state") != "OTH", True)
        is_exchange = ~pl.col("from_home") & pl.col("answered") & (pl.min_horizontal("src_data", "dst_data") > 0)
        is_housekeeping = (
            IS_ARP | (IS_UDP & pl.col("dst_port").is_in(_HOUSEKEEPING_PORTS)) | (pl.col("service") == "dns")
        )
        return (
            ((LEAVES_HOME & pl.col("from_home")) | (is_exchange & ~pl.col("to_group")))
            & is_opening
            & (pl.col("piece").fill_null(0) == 0)
            & ~(is_housekeeping | could_be_login()).fill_null(False)
        )

    def _rhythm_ratio(self) -> pl.Expr:
        is_anonymous = pl.col("is_nameless") | pl.col("is_odd_port")
        points = (
            (pl.col("steady") / 20).log(2).clip(0, 3)
            + pl.when(_IS_RAPID).then(1.5).when(_PERIOD <= 90).then(0.5).otherwise(0)
            + 1.5 * _IS_JITTERED
            + 1.5 * pl.col("is_rare")
            + pl.when("is_rare").then(1).otherwise(0.5) * pl.col("is_new")
            + is_anonymous
            - (pl.col("same_size") < pl.col("events") / 2)
            - 2 * (~pl.col("from_home") & ~_IS_JITTERED & ~_IS_RAPID)  # an uptime monitor
        )
        ratio = 2 ** ((points - self._limits.points) / 1.5)
        # Nearly every host has some exact timer to a named site that was always there.
        stands_out = _IS_JITTERED | is_anonymous | (pl.col("is_rare") & pl.col("is_new")) | _IS_RAPID
        return pl.when(stands_out).then(ratio).otherwise(ratio.clip(upper_bound=AT_MOST_A_LEAD)).fill_nan(0) * pl.col(
            "has_rhythm"
        )

    def _retry_ratio(self) -> pl.Expr:
        """Many dead peers at once are an outage or a firewall, and on a usual port one may be a retired service."""
        ratio = pl.col("failed") / self._limits.retries / pl.when("is_odd_port").then(1).otherwise(3)
        is_outage = pl.col("is_retrying").sum().over("src_ip") > _MANY_DEAD_PEERS
        return (
            pl.when(pl.col("is_retrying") & IS_TCP)
            .then(pl.when(is_outage).then(ratio.clip(upper_bound=AT_MOST_A_LEAD)).otherwise(ratio))
            .otherwise(0)
        )

    def explain(self, finding: Finding) -> Evidence:
        name, events, protocol = destinations.destination_name(finding), finding["events"], finding["proto"]
        is_proxied = finding["from_home"] and finding["targets"][0] in self.site.home
        period = finding["period"] if finding["has_rhythm"] else finding["gap"] or 0
        route = f" through {address_text(finding['targets'][0])}" if is_proxied else ""
        service = PROTOCOL_NAMES.get(protocol, f"protocol {protocol}") + (
            f" port {finding['dst_port']}" if protocol in (TCP, UDP) else ""
        )
        outcome = (
            f"{finding['failed'] / events:.0%} failed"
            if finding["is_retrying"]
            else f"about {counted(finding['size'], 'byte')} sent each time"
        )
        return self.evidence(
            finding,
            subject=str(finding["channel"]),
            targets=destinations.destination_targets(finding),
            action=f"kept trying to reach {name}"
            if finding["is_retrying"]
            else f"beaconed to {name} every {duration(period)}",
            summary=(
                f"{counted(events, 'connection')} to {name} ({service}){route} in {duration(seconds_of(finding))}, "
                f"one every {duration(period)}{' with jitter' * bool(finding['is_jittered'])}, {outcome}"
                + destinations.destination_remarks(finding)
            ),
            techniques=("T1071",),
            observations=(
                self.count("check-ins", events, "connections"),
                Observation("period", round(period, 1), "s"),
                Observation(
                    "gaps like the one before", round(100 * finding["steady"] / max(1, finding["steps"])), "%", 33
                ),
            ),
            chart=chart(finding, "points", "Gaps between check-ins", "s"),
            **{"direction": "outbound"} if is_proxied else {},
        )
