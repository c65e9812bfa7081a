"""One source holds many connections to a service open, and does next to nothing with them."""

from datetime import datetime

import polars as pl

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
from redshank.detect.outcomes import IS_TCP, SECONDS, WEB_PORTS
from redshank.detect.site import Site
from redshank.schema.findings import Evidence, Observation
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration

_CHANNEL = ("src_ip", "dst_ip", "proto", "dst_port")
_ERROR_PAGE = 700  # bytes; all that a server says to a request that never ends
_BROWSER_CONNECTIONS = 6
_RUSH = 30  # connections in ten seconds


class SlowDenial(Detector):
    name = "slow_dos"
    splits = True
    needs = Need(("src_bytes", "src_payload_bytes"), "byte counts", "slow denial of service")

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits = settings.slow_dos
        sums = pl.sum("connections", "seconds", "sent", "starved"), pl.max("open", "load"), pl.min("src_port")
        self._held = self.tally((*_CHANNEL, "slice"), *sums)

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        limits = self._limits
        is_starved = pl.col("dst_data") <= _ERROR_PAGE
        is_web = pl.col("service").is_in(["http", "tls"]).fill_null(False) | pl.col("dst_port").is_in(WEB_PORTS)
        is_trickle = pl.col("src_data") + pl.col("dst_data") <= limits.bytes_per_second * SECONDS
        # Connections that the server does answer may be a slow read, or TLS; but just as well a pool.
        weight = pl.when(is_starved).then(1).otherwise(limits.connections / limits.answered_connections)
        is_rush = ~pl.col("from_home") & (pl.len().over(*_CHANNEL, pl.col("start").dt.truncate("10s")) >= _RUSH)
        is_pooled = ~is_starved & SECONDS.gt(limits.pool_seconds) & ~is_rush
        held = (
            pane.lazy()
            .filter(self.own, IS_TCP, "answered", SECONDS.ge(limits.held_seconds), pl.col("state").ne_missing("OTH"))
            .filter(is_trickle, is_web | (is_starved & (pl.col("src_data") == 0)))
            .filter(~is_pooled)
            .select(
                "start",
                "end",
                *_CHANNEL,
                "src_port",
                seconds=SECONDS,
                sent="src_data",
                starved=is_starved,
                weight=weight,
            )
            .filter(pl.sum("weight").over(_CHANNEL) >= LEAD_RATIO * limits.connections)
            .collect()
        )
        held = _with_concurrency(held).filter(pl.max("load").over(_CHANNEL) >= LEAD_RATIO * limits.connections)
        if held.is_empty():
            return None
        held = held.with_columns(
            pl.col("starved").cast(pl.Int64), connections=1, slice=pl.col("start").dt.truncate("5s")
        )
        return (
            self._held.add(held, now)
            .join(held, on="src_ip", how="semi")
            .sort("start", *_CHANNEL)
            .group_by("src_ip")
            .agg(
                *summarise("connections"),
                pl.sum("connections", "seconds", "sent", "starved"),
                chart_points(pl.col("open")),
                pl.max("open"),
                ratio=pl.max("load") / limits.connections,
            )
        )

    def explain(self, finding: Finding) -> Evidence:
        count, hosts = finding["connections"], hosts_phrase(finding)
        return self.evidence(
            finding,
            action=f"held {counted(finding['open'], 'connection')} to {hosts} open at a trickle",
            summary=(
                f"{counted(count, 'connection')} to port {finding['ports'][0]} on {hosts} in "
                f"{duration(seconds_of(finding))}, up to {finding['open']:,} at once; each lasted about "
                f"{duration(finding['seconds'] / count)} and sent {counted(finding['sent'] / count, 'byte')}; "
                f"{finding['starved'] / count:.0%} got no real answer"
            ),
            techniques=("T1499.002",),
            observations=(Observation("connections at once", finding["open"], "connections", _BROWSER_CONNECTIONS),),
            chart=chart(finding, "bars", "Connections held open", "connections", _BROWSER_CONNECTIONS),
        )


def _with_concurrency(held: pl.DataFrame) -> pl.DataFrame:
    """Add how many connections of its channel were `open` once each had started, and their summed weight, `load`."""
    events = pl.concat([held.with_columns(time=time, change=change) for time, change in (("start", 1), ("end", -1))])
    events = events.sort("time", "change", "src_port").with_columns(
        open=pl.col("change").cum_sum().over(_CHANNEL),
        load=(pl.col("change") * pl.col("weight")).cum_sum().over(_CHANNEL),
    )
    return events.filter(pl.col("change") == 1)
