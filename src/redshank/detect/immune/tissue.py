"""A tissue is one side of a host: the flows that it opens, or those that outsiders aim at it."""

from typing import Any

import polars as pl

from redshank.detect.detector import Finding
from redshank.detect.outcomes import IS_ARP
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import MOST_PARTIES

TISSUE = ("host", "is_inbound")
SLICE_SECONDS = 900  # one piece of evidence tells of so much time
SLICE = pl.col("start").dt.truncate(f"{SLICE_SECONDS}s").alias("slice")
_STRAY = pl.col("stray")


def in_tissues(pane: pl.DataFrame) -> pl.DataFrame:
    """Flows with `host` and `is_inbound`, whose `src_ip` is whoever spoke.

    Replies to nothing belong to the host that gets them. Outgoing ones are dropped: a flood's victim sends them.
    """

    def spoken(name: str, other: str) -> pl.Expr:
        return pl.when(_STRAY).then(other).otherwise(name).alias(name)

    is_backscatter = _STRAY & pl.col("to_home") & ~pl.col("from_home")
    is_inbound = _STRAY | ~pl.col("from_home")
    return (
        pane.lazy()
        .filter(~IS_ARP, ~pl.col("to_group"), ~is_backscatter)
        .select(
            *("start", "end", "proto", "answered", "stray"),
            *(spoken(f"src_{name}", f"dst_{name}") for name in ("ip", "port", "packets")),
            *(spoken(f"dst_{name}", f"src_{name}") for name in ("ip", "port")),
            is_inbound=is_inbound,
        )
        .with_columns(host=pl.when("is_inbound").then("dst_ip").otherwise("src_ip"))
        .collect()
    )


def subject_of(finding: Finding) -> str:
    return f"{'to' if finding['is_inbound'] else 'from'} {address_text(finding['host'])}"


def blame(finding: Finding, site: Site, deed: str, suffering: str) -> dict[str, Any]:
    """A crowd may be forged, and those who only reply may have been lied to, so then the victim alone is named."""
    is_crowd = finding["source_count"] > MOST_PARTIES or finding["speak_once"]
    if finding["is_inbound"] and (is_crowd or finding["is_reply"]):
        victim, direction = address_text(finding["host"]), site.direction(None, finding["host"])
        return {"sources": (), "actor": victim, "action": suffering, "direction": direction}
    return {"action": deed}
