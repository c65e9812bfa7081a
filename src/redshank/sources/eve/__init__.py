"""Suricata's EVE log: flows with their TLS and HTTP names, DNS queries, and alerts."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from redshank.schema.ledger import NOT_NEEDED, Account
from redshank.schema.tables import Batch
from redshank.sources.eve.alerts import alert_rows
from redshank.sources.eve.dns import QueryMatcher
from redshank.sources.eve.fields import FIELDS, endpoints
from redshank.sources.eve.flows import HalfJoiner, flow_rows
from redshank.sources.inputs import Input
from redshank.sources.reading import Format, Reading
from redshank.sources.text.json_lines import read_json_lines
from redshank.sources.text.lines import LineBlock, first_lines, line_blocks
from redshank.sources.text.notes import Parsed, read_joined
from redshank.sources.text.records import finish_requests, skip_rows
from redshank.sources.text.values import host_name, offset_time, protocol_number, without_port

NAME = "Suricata EVE"
_TYPE = pl.col("event_type")
_NAMED = ["tls", "quic", "http"]
_FLOW_EVENT = re.compile(rb'"event_type"\s*:\s*"flow"')


def _recognise(head: bytes) -> str | None:
    is_eve = any(line.startswith("{") and '"event_type"' in line for line in first_lines(head, 20))
    return NAME if is_eve else None


def shows_flows(head: bytes) -> bool:
    return _FLOW_EVENT.search(head) is not None


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    has_flows = any(shows_flows(source.head) for source in inputs)
    return read_joined(partial(_read_log, has_flows=has_flows), inputs, reading)


def _read_log(source: Input, reading: Reading, has_flows: bool) -> Iterator[Parsed]:
    source.account.unit = "lines"
    log = EveLog(source.account, reading, has_flows)
    for block in line_blocks(source):
        yield from log.add(block)
    yield Parsed(log.held())


class EveLog:
    def __init__(self, account: Account, reading: Reading, has_flows: bool) -> None:
        self._account, self._reading, self._has_flows = account, reading, has_flows
        self._queries, self._halves = QueryMatcher(account), HalfJoiner(account, reading)

    def add(self, block: LineBlock) -> Iterator[Parsed]:
        account, reading = self._account, self._reading
        events = _events(block, account)
        self._has_flows = has_flows = self._has_flows or (events["event_type"] == "flow").any()
        if has_flows:
            events = skip_rows(events, {NOT_NEEDED + "a netflow event beside flow events": _TYPE == "netflow"}, account)
        batch: Batch = {}
        if len(rows := events.filter(_TYPE.is_in(["flow", "netflow"]))):
            batch["flows"] = flow_rows(rows, account, reading) if has_flows else self._halves.add(rows)
        if len(rows := events.filter(_TYPE == "dns")):
            batch["dns"] = self._queries.add(rows)
        if len(rows := events.filter(_TYPE == "alert")):
            batch["alerts"] = alert_rows(rows, account)
        if reading.requests and len(rows := events.filter(_TYPE == "http")):
            batch["requests"] = _requests(rows, account)
        yield Parsed(batch, _notes(events.filter(_TYPE.is_in(_NAMED))))

    def held(self) -> Batch:
        """Queries that wait for a reply, and halves of flows that wait for the other."""
        return {**self._halves.finish(), **self._queries.finish()}


def _events(block: LineBlock, account: Account) -> pl.DataFrame:
    events = read_json_lines(block, FIELDS, account)
    account.read += len(events)
    faults = {
        "not an EVE event": _TYPE.is_null(),
        NOT_NEEDED + "another type of event": ~_TYPE.is_in(["flow", "netflow", "dns", "alert", *_NAMED]),
        NOT_NEEDED + "an alert on a packet that is not IP": (_TYPE == "alert") & (pl.col("src_ip").fill_null("") == ""),
    }
    events = skip_rows(events, faults, account).rename({"dest_ip": "dst_ip", "dest_port": "dst_port", "flow_id": "key"})
    return events.with_columns(protocol_number(pl.col("proto")))


def _notes(events: pl.DataFrame) -> pl.DataFrame:
    names = [pl.col("tls").struct["sni"], pl.col("quic").struct["sni"], without_port(pl.col("http").struct["hostname"])]
    return events.select("key", time=offset_time(pl.col("timestamp")), server_name=host_name(pl.coalesce(names)))


def _requests(events: pl.DataFrame, account: Account) -> pl.DataFrame:
    http = pl.col("http").struct
    requests = events.select(
        *endpoints(),
        time=offset_time(pl.col("timestamp")),
        server_name=host_name(without_port(http["hostname"])),
        method=http["http_method"],
        uri=http["url"],
        user_agent=http["http_user_agent"],
        referrer=http["http_refer"],
        status_code=http["status"],
        response_bytes=http["length"],
    )
    return finish_requests(requests, account)


FORMAT = Format(_recognise, _read)
