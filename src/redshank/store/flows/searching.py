"""Finds stored flows and queries, in their public form, without reading many that are not wanted."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from redshank.schema.addresses import ADDRESS, address_number, address_text
from redshank.schema.errors import UsageError
from redshank.schema.findings import Evidence, Traffic
from redshank.schema.protocols import ARP
from redshank.schema.span import Span
from redshank.schema.tables import CLOCKS, DNS, FLOWS, empty
from redshank.store.database import Store
from redshank.store.flows.parts import (
    Kept,
    Part,
    address_hashes,
    current_parts,
    flow_folder,
    hour_name,
    hour_names,
)

_HOUR, _INSTANT = timedelta(hours=1), timedelta(microseconds=1)
_MOST_WORK = 2_000_000  # rows looked through in one search
_WORK_OF_OPENING = 25_000
_TRIES = 3


class Found(NamedTuple):
    rows: pl.DataFrame  # the latest first
    has_more: bool  # the limit on rows or on work was reached, so earlier ones may be left out


def flows_behind(store: Store, evidence: Evidence, limit: int = 100, table: Kept = "flows") -> Found:
    """What its packet filter matches during its time. Evidence from ARP or system calls has none."""
    if evidence.process or evidence.traffic.protocols == (ARP,):
        return Found(_nothing(table), False)
    return search(store, evidence.traffic, Span(evidence.start, evidence.end + _INSTANT), limit, table)


def flows_of_host(store: Store, host: str, span: Span | None = None, limit: int = 100, table: Kept = "flows") -> Found:
    if (address := address_number(host)) is None:
        raise UsageError(f"{host!r} is not an address")
    return search(store, Traffic((address,)), span or Span(), limit, table)


def search(store: Store, traffic: Traffic, span: Span, limit: int = 100, table: Kept = "flows") -> Found:
    with store.guarding():
        for _ in range(_TRIES - 1):
            try:
                return _search(store, traffic, span, max(limit, 0), table)
            except FileNotFoundError:  # a part was joined to others, or grew too old, since it was listed
                continue
        return _search(store, traffic, span, max(limit, 0), table)


def _search(store: Store, traffic: Traffic, span: Span, limit: int, table: Kept) -> Found:
    clock, wanted = CLOCKS[table], _matching(traffic) & _during(span, table)
    found: list[pl.DataFrame] = []
    work, has_more, last = 0, False, None
    for part in _candidates(store, traffic, span, table):
        is_rival = last is not None and part.hour == last.hour and part.origin != last.origin  # may hold later rows
        is_full = sum(map(len, found)) > limit
        if work >= _MOST_WORK or (is_full and last and part.hour != last.hour):
            has_more = True
            break
        if is_rival or not is_full:
            if timely := _rows_during(part, span, table):
                found.append(part.read(lambda rows: rows.filter(wanted).top_k(limit + 1, by=clock)))
            work, last = work + timely + _WORK_OF_OPENING * (1 + 2 * bool(timely)), part
    rows = pl.concat(found or [_nothing(table)], how="diagonal_relaxed").sort(clock, descending=True)
    return Found(rows.head(limit), has_more or len(rows) > limit)


def _candidates(store: Store, traffic: Traffic, span: Span, table: Kept) -> Iterator[Part]:
    """The latest first. A flow is filed under the hour of its end, which may come after the span's."""
    groups = [address_hashes([pl.Series(each, dtype=ADDRESS)]) for each in (traffic.hosts, traffic.peers) if each]
    first, last = hour_name(span.since), hour_name(min(span.until, datetime.max.replace(tzinfo=UTC) - _HOUR) + _HOUR)
    for name in reversed(hour_names(store)):
        if first <= name <= last:
            parts = reversed(current_parts(flow_folder(store) / name, table))
            yield from (part for part in parts if all(map(part.may_hold, groups)))


def _rows_during(part: Part, span: Span, table: Kept) -> int:
    """The statistics of row groups answer most of this."""
    if not span.is_narrow:
        return part.rows
    return int(part.read(lambda rows: rows.filter(_during(span, table)).select(pl.len())).item())


def _during(span: Span, table: Kept) -> pl.Expr:
    if not span.is_narrow:
        return pl.lit(True)
    return (pl.col(CLOCKS[table]) >= span.since) & (pl.col("start" if table == "flows" else "time") < span.until)


def _matching(traffic: Traffic) -> pl.Expr:
    def either_side(column: str, values: Sequence[object]) -> pl.Expr:
        sides = pl.col(f"src_{column}"), pl.col(f"dst_{column}")
        return pl.any_horizontal(side.is_in(values) if values[1:] else side == values[0] for side in sides)

    tests = [either_side("ip", [*map(address_text, each)]) for each in (traffic.hosts, traffic.peers) if each]
    tests += [either_side("port", traffic.ports)] if traffic.ports else []
    tests += [pl.col("proto").is_in(traffic.protocols)] if traffic.protocols else []
    return pl.all_horizontal(tests or [pl.lit(True)])


def _nothing(table: Kept) -> pl.DataFrame:
    return empty(
        {name: pl.String() if kind == ADDRESS else kind for name, kind in (DNS if table == "dns" else FLOWS).items()}
    )
