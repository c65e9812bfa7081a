"""Tells which log each row is from, and turns it into flows, queries or notes."""

import polars as pl

from redshank.schema.ledger import NOT_NEEDED, Account
from redshank.schema.tables import Batch, conform
from redshank.sources.reading import Reading
from redshank.sources.text.notes import Parsed
from redshank.sources.text.records import skip_rows
from redshank.sources.text.values import epoch_time, offset_time
from redshank.sources.zeek.conn import conn_flows
from redshank.sources.zeek.dns import dns_queries
from redshank.sources.zeek.fields import ENDPOINT_NAMES, FIELDS, MARKS
from redshank.sources.zeek.sessions import http_requests, session_notes

_MILLISECONDS = 1e11  # as seconds, this would be the year 5138
_STILL_OPEN = ["conn_long", "open_conn", "open_ssl", "open_http"]  # their rows come again in the ordinary logs


def interpret(rows: pl.DataFrame, account: Account, reading: Reading) -> Parsed:
    rows = conform(rows, {**FIELDS, "line": pl.Int64()}).rename(ENDPOINT_NAMES)
    rows = rows.with_columns(
        time=_times(rows["ts"]), key=pl.when(pl.col("uid").is_not_null()).then(pl.col("uid").hash())
    )
    is_conn, is_dns, is_session = (_has_any(MARKS[log]) for log in ("conn", "dns", "sessions"))
    is_session |= _has_any(("host",)) & _has_any(("uid",))
    faults = {
        NOT_NEEDED + "a connection that was still open": pl.col("_path").is_in(_STILL_OPEN),
        "not a Zeek record": ~_has_any(("ts", "_path", "uid")),
        NOT_NEEDED + "no flow, query, server name or login": ~(is_conn | is_dns | is_session),
    }
    rows = skip_rows(rows, faults, account)
    batch: Batch = {}
    if len(conn := rows.filter(is_conn)):
        batch["flows"] = conn_flows(conn, account, reading)
    if len(conn) == len(rows):
        return Parsed(batch)
    if len(dns := rows.filter(is_dns & ~is_conn)):
        batch["dns"] = dns_queries(dns, account)
    if reading.requests and len(http := rows.filter(_has_any(("trans_depth", "host")) & ~is_dns & ~is_conn)):
        batch["requests"] = http_requests(http, account)
    return Parsed(batch, session_notes(rows.filter(~is_dns & ~is_conn)))


def _has_any(fields: tuple[str, ...]) -> pl.Expr:
    return pl.any_horizontal(pl.col(name).is_not_null() for name in fields if name in FIELDS)


def _times(texts: pl.Series) -> pl.Expr:
    numbers = texts.cast(pl.Float64, strict=False)
    number = pl.lit(numbers)
    time = epoch_time(pl.when(number < _MILLISECONDS).then(number).otherwise(number / 1000))
    return pl.coalesce(time, offset_time(pl.lit(texts))) if numbers.has_nulls() else time
