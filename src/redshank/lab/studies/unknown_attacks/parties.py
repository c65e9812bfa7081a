"""Who is who in a recording."""

from collections.abc import Collection, Iterable

import polars as pl

from redshank.detect.home import HomeNetwork
from redshank.detect.outcomes import IS_ARP, IS_UDP, with_outcomes
from redshank.schema.addresses import ADDRESS, address_number

IS_ANSWERED_LOOKUP = IS_UDP & (pl.col("dst_port") == 53) & (pl.col("dst_packets").fill_null(1) > 0)


def numbers(names: Iterable[str]) -> tuple[int, ...]:
    """The IP addresses among some names of parties."""
    return tuple(number for number in map(address_number, names) if number is not None)


def among(column: str, addresses: Collection[int]) -> pl.Expr:
    return pl.col(column).is_in(pl.Series(list(addresses), dtype=ADDRESS).implode())


def addresses_in(rows: pl.DataFrame) -> set[int]:
    return set(pl.concat([rows["src_ip"], rows["dst_ip"]]).drop_nulls().unique())


def opened_from_home(flows: pl.DataFrame) -> tuple[pl.DataFrame, HomeNetwork]:
    """The flows that home hosts opened, to single hosts if any, and that home as the detectors would infer it."""
    flows, home = with_outcomes(flows.filter(~IS_ARP)), HomeNetwork(())
    home.observe(flows)
    opened = flows.filter(home.holds("src_ip"), ~pl.col("stray"))
    return (opened if opened["to_group"].all() else opened.filter(~pl.col("to_group"))), home


def ranked(rows: pl.DataFrame, column: str) -> dict[int, int]:
    """The rows of each address, commonest first."""
    return dict(rows.group_by(column).len().sort("len", column, descending=[True, False]).rows())
