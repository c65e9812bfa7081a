"""Packets that no honest stack sends, and that are made to crash a host or to slip past a filter."""

from datetime import datetime

import polars as pl

from redshank.detect.detector import Detector, Finding, hosts_phrase, summarise
from redshank.detect.outcomes import IS_TCP, sent
from redshank.detect.site import Site
from redshank.schema.addresses import LOOPBACK, within
from redshank.schema.findings import Evidence
from redshank.schema.protocols import ACK, IMPOSSIBLE_FLAGS, ODDITIES, SYN, TINY_FRAGMENT
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS, swap_sides
from redshank.schema.wording import counted, listed

_FAULTS = (*ODDITIES, "a SYN from the target's own address and port")
_LAND = 1 << len(ODDITIES)
_EVASIONS = IMPOSSIBLE_FLAGS | TINY_FRAGMENT
_SCORE_OF_LAND = 1.5  # chance cannot make one, so two are proof


class Malformed(Detector):
    name = "malformed"

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits = settings.malformed
        sums = pl.sum("packets"), pl.col("faults").bitwise_or(), pl.max("is_proven"), pl.min("src_port")
        self._odd = self.tally(("src_ip", "dst_ip", "proto", "dst_port"), *sums)

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        is_suspect = (pl.col("oddities") > 0) | (pl.col("src_ip") == pl.col("dst_ip"))
        flows = pane.filter(is_suspect)
        if flows.is_empty() or (odd := _by_sender(flows, self._limits.min_share)).is_empty():
            return None
        # Many senders at one target are the forged sources or the reflectors of a flood, which has its own detector.
        is_unproven = ~pl.col("is_proven") & (pl.col("faults") != _LAND)
        is_crowd = pl.col("src_ip").filter(is_unproven).n_unique().over("dst_ip") > self._limits.max_senders
        weight = pl.when(pl.col("faults") & _LAND != 0).then(_SCORE_OF_LAND).otherwise(1)
        return (
            self._odd.add(odd, now, self.inside)
            .filter(~(is_crowd & is_unproven))
            .join(odd, on="src_ip", how="semi")
            .group_by("src_ip", is_land=pl.col("src_ip") == pl.col("dst_ip"))
            .agg(
                *summarise("packets"),
                pl.sum("packets"),
                pl.col("faults").bitwise_or(),
                pl.max("is_proven"),
                ratio=(weight * pl.col("packets")).sum() / self._limits.packets,
            )
        )

    def explain(self, finding: Finding) -> Evidence:
        faults = listed([name for bit, name in enumerate(_FAULTS) if finding["faults"] >> bit & 1], most=len(_FAULTS))
        count, hosts = finding["packets"], hosts_phrase(finding)
        doubt = "" if finding["is_proven"] or finding["is_land"] else "; no handshake proves the sender's address"
        forged = {
            "sources": (),
            "source_count": 0,
            "actor": "A forged source",
            "subject": f"land {finding['src_ip']}",
            "direction": self.site.direction(None, finding["src_ip"]),
        }
        return self.evidence(
            finding,
            action=f"sent malformed packets to {hosts}",
            summary=f"{counted(count, 'packet')} to {hosts} with {faults}{doubt}",
            techniques=("T1499.004",) if finding["faults"] & ~_EVASIONS else ("T1046",),
            observations=(self.count("malformed packets", count, "packets", 0),),
            **forged if finding["is_land"] else {},
        )


def _by_sender(flows: pl.DataFrame, min_share: float) -> pl.DataFrame:
    """A row for each side that sent such packets, with that side as `src`."""
    is_to_itself = (pl.col("src_ip") == pl.col("dst_ip")) & ~within(pl.col("src_ip"), LOOPBACK)
    # A socket may connect to itself, but then the connection opens.
    is_land = is_to_itself & IS_TCP & (pl.col("src_port") == pl.col("dst_port")) & (pl.col("src_data") == 0)
    is_land &= pl.coalesce(sent("src", SYN) & ~sent("src", ACK), pl.col("state") == "S0")
    flows = flows.with_columns(
        is_land=is_land.fill_null(False),
        is_proven=(sent("src", SYN) & sent("src", ACK) & sent("dst", SYN) & (pl.col("dst_data") > 0)).fill_null(False),
    )
    # A reply to nothing comes from a reflector, or from the victim of a flood.
    replies = swap_sides(flows.filter(~pl.col("stray"), ~pl.col("is_land")))
    # Among very many packets, a few are damaged on the way.
    is_deliberate = pl.col("src_odd_packets") >= (min_share * pl.col("src_packets")).clip(1, 255)
    return (
        pl.concat([flows, replies])
        .filter(pl.col("is_land") | (is_deliberate & (pl.col("src_ip") != pl.col("dst_ip"))))
        .select(
            "start",
            "end",
            *ENDPOINTS,
            "is_proven",
            packets=pl.when("is_land").then("src_packets").otherwise("src_odd_packets").cast(pl.Int64),
            faults=pl.when("is_land").then(_LAND).otherwise("oddities").cast(pl.UInt8),
        )
    )
