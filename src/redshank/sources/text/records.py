"""The last step of every text reader: rows that cannot be used are skipped by reason, and the rest conformed."""

from collections.abc import Mapping
from datetime import UTC, datetime

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.tables import ALERTS, DNS, FLOW_DETAILS, FLOWS, REQUESTS, SIDES, Columns, conform
from redshank.sources.address_parsing import parse_addresses
from redshank.sources.reading import Reading

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2242, 1, 1, tzinfo=UTC)
_LARGEST_COUNT = 1 << 50  # a petabyte, which leaves room to sum many
_LINE: Columns = {"line": pl.Int64()}
_ADDRESSES = ("src_ip", "dst_ip", "answer")
_COUNTS = [f"{side}_{name}" for side in SIDES for name in ("packets", "bytes")]


def skip_rows(frame: pl.DataFrame, faults: Mapping[str, pl.Expr], account: Account) -> pl.DataFrame:
    """Drop the rows for which any fault is true, counting each under the first. A null is no fault."""
    found = frame.select(fault.fill_null(False).alias(reason) for reason, fault in faults.items())
    if not any(column.any() for column in found):
        return frame
    is_sound = pl.repeat(True, len(frame), eager=True)
    for column in found:
        account.skip_lines(column.name, frame["line"].filter(column & is_sound).to_list())
        is_sound &= ~column
    return frame.filter(is_sound)


def finish_flows(frame: pl.DataFrame, account: Account, reading: Reading, keep: Columns | None = None) -> pl.DataFrame:
    """From `line` and any of the flow columns. Without an `end`, a flow ends as it starts. `keep` adds columns."""
    frame = frame.with_columns(end=pl.coalesce("end", "start") if "end" in frame else "start")
    counts = [pl.col(name) for name in _COUNTS if name in frame]
    faults = {
        "no valid time": _is_no_time("start") | _is_no_time("end"),
        "it ends before it starts": pl.col("end") < pl.col("start"),
    }
    if counts:
        faults["an impossible count"] = pl.any_horizontal(~count.is_between(0, _LARGEST_COUNT) for count in counts)
    further = {**(FLOW_DETAILS if reading.details else {}), **(_LINE if reading.lines else {})}
    return _finish(frame, faults, account, {**FLOWS, **further, **(keep or {})})


def finish_queries(frame: pl.DataFrame, account: Account, keep: Columns | None = None) -> pl.DataFrame:
    """From `line` and any of the DNS columns."""
    return _finish(frame, {"no valid time": _is_no_time("time")}, account, {**DNS, **(keep or {})})


def finish_requests(frame: pl.DataFrame, account: Account) -> pl.DataFrame:
    """From `line` and any of the request columns."""
    return _finish(frame, {"no valid time": _is_no_time("time")}, account, REQUESTS)


def finish_alerts(frame: pl.DataFrame, account: Account) -> pl.DataFrame:
    """From `line` and any of the alert columns."""
    return _finish(frame, {"no valid time": _is_no_time("time")}, account, ALERTS)


def _finish(frame: pl.DataFrame, faults: dict[str, pl.Expr], account: Account, columns: Columns) -> pl.DataFrame:
    have = frame.schema
    frame = frame.with_columns(parse_addresses(frame[name]) for name in _ADDRESSES if have.get(name) == pl.String)
    faults["no valid address"] = pl.col("src_ip").is_null() | pl.col("dst_ip").is_null()
    if ports := [pl.col(name) for name in ("src_port", "dst_port") if have.get(name, pl.Null()).is_numeric()]:
        faults["an impossible port"] = pl.any_horizontal(~port.is_between(0, 65535) for port in ports)
    frame = skip_rows(frame, faults, account)
    loose = {name: kind for name, kind in columns.items() if frame.schema.get(name, kind) != kind}
    return conform(frame.with_columns(pl.col(name).cast(kind, strict=False) for name, kind in loose.items()), columns)


def _is_no_time(column: str) -> pl.Expr:
    return ~pl.col(column).is_between(_EARLIEST, _LATEST).fill_null(False)
