"""`dns` events to one row per query.

Version 1 writes an event for each record of a reply, version 2 one for the reply, and version 3 lists the questions.
"""

from datetime import timedelta

import polars as pl

from redshank.schema.dns_codes import RCODES, RECORD_TYPES
from redshank.schema.ledger import Account
from redshank.schema.tables import DNS, Batch
from redshank.sources.eve.fields import endpoints, turned_round
from redshank.sources.text.notes import KEY
from redshank.sources.text.records import finish_queries
from redshank.sources.text.values import host_name, look_up, offset_time

_DNS_PORT = 53
_PATIENCE = timedelta(seconds=30)
_MAX_WAITING = 100_000


class QueryMatcher:
    """Gives each query the next reply in its flow with the same id."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._waiting: list[pl.DataFrame] = []

    def add(self, events: pl.DataFrame) -> pl.DataFrame:
        messages = pl.concat([*self._waiting, _messages(events, self._account)]).sort("time", maintain_order=True)
        replies = _one_per_reply(messages.filter(~pl.col("asked"))).with_row_index("reply")
        outcomes = replies.select("time", "key", "reply", "rcode", "answer")
        queries = (
            messages.filter("asked")
            .drop("rcode", "answer")
            .join_asof(outcomes, on="time", by="key", strategy="forward", tolerance=_PATIENCE, check_sortedness=False)
        )
        may_wait = pl.col("reply").is_null() & (pl.col("time") > pl.col("time").max() - _PATIENCE)
        may_wait &= may_wait.cum_sum(reverse=True) <= _MAX_WAITING
        self._waiting = [queries.filter(may_wait)[messages.columns]]
        unasked = replies.join(queries, "key", "anti", maintain_order="left")  # a repeated reply is no new query
        return pl.concat([queries.filter(~may_wait)[list(DNS)], unasked[list(DNS)]]).sort("time", maintain_order=True)

    def finish(self) -> Batch:
        return {"dns": self._waiting[0][list(DNS)]} if self._waiting else {}


def _messages(events: pl.DataFrame, account: Account) -> pl.DataFrame:
    dns = pl.col("dns").struct
    question = dns["queries"].list.first().struct
    messages = events.select(
        *endpoints(),
        key=pl.struct("key", dns["id"]).hash(),
        time=offset_time(pl.col("timestamp")),
        query=host_name(pl.coalesce(dns["rrname"], question["rrname"])),
        type=_number(pl.coalesce(dns["rrtype"], question["rrtype"]), RECORD_TYPES),
        rcode=_number(dns["rcode"], RCODES),
        answer=_first_address(),
        asked=~dns["type"].is_in(["answer", "response"]).fill_null(False),
    )
    is_from_server = ~pl.col("asked") & (pl.col("src_port") == _DNS_PORT) & (pl.col("dst_port") != _DNS_PORT)
    return finish_queries(turned_round(messages, is_from_server), account, KEY)


def _number(name: pl.Expr, numbers: dict[str, int]) -> pl.Expr:
    return pl.coalesce(look_up(name, numbers, pl.UInt16()), name.cast(pl.UInt16, strict=False))


def _first_address() -> pl.Expr:
    dns = pl.col("dns").struct
    listed = dns["answers"].list.eval(_address_in(pl.element()).drop_nulls()).list.first()
    grouped = (dns["grouped"].struct[name].list.first() for name in ("A", "AAAA"))
    return pl.coalesce(listed, *grouped, _address_in(pl.col("dns")))


def _address_in(record: pl.Expr) -> pl.Expr:
    return pl.when(record.struct["rrtype"].is_in(["A", "AAAA"])).then(record.struct["rdata"])


def _one_per_reply(records: pl.DataFrame) -> pl.DataFrame:
    return records.group_by("key", "time", maintain_order=True).agg(pl.all().first(ignore_nulls=True))
