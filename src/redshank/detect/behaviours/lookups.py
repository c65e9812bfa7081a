"""What the detectors of DNS names share."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from redshank.detect.detector import Finding
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import MOST_PARTIES

NO_NAMES = "DNS names"
NO_ERROR, NO_SUCH_NAME = 0, 3
A, AAAA, SVCB, HTTPS = 1, 28, 64, 65
ASKS_FOR_HOST = pl.col("type").is_in([A, AAAA, SVCB, HTTPS]).fill_null(True)
SERVER = ("dst_ip", "dst_port", "proto")

LOOKS_RANDOM = "|".join(
    (
        "[b-df-hj-np-tv-xz]{5}",
        "q[a-tv-z]",
        "[jqxz][a-z]*[jqxz]",
        "[b-df-hj-np-tv-xz][jqx][b-df-hj-np-tv-xz]",
        "[jv][b-df-hjkmnpqtvwxz]",
        "[0-9][a-z]+[0-9]",
        "[a-z][0-9]+[a-z]+[0-9]",
    )
)
"""Spellings that words seldom have: they match most labels of eight random characters, and nearly all of twelve."""


def parties(finding: Finding, site: Site, domains: Sequence[str]) -> dict[str, Any]:
    """The servers asked and the domains behind them. The resolver may be at home, but the other end is not."""
    servers = [address_text(address) for address in finding["targets"][: MOST_PARTIES - len(domains)]]
    return {
        "targets": (*servers, *domains),
        "target_count": finding["target_count"] + len(domains),
        **({"direction": "outbound"} if finding["src_ip"] in site.home else {}),
    }
