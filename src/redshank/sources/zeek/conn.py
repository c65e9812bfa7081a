"""conn.log to flows."""

import functools
import operator
from collections.abc import Callable

import polars as pl

from redshank.packets.services import SERVICES
from redshank.schema.ledger import Account
from redshank.schema.protocols import ACK, FIN, ICMP, ICMPV6, RST, SYN, TCP
from redshank.schema.states import STATE
from redshank.sources.reading import Reading
from redshank.sources.text.notes import KEY
from redshank.sources.text.records import finish_flows
from redshank.sources.text.values import NETBIOS_PORT, by_distinct, microseconds, protocol_number, service_name

_SIDES = {"src": "orig", "dst": "resp"}
_LETTERS = {"s": SYN, "h": SYN | ACK, "a": ACK, "d": ACK, "f": FIN, "r": RST, "i": FIN | RST, "q": SYN | FIN}
_ABOVE_TLS = [name for name in SERVICES if name not in (None, "tls")]


def conn_flows(rows: pl.DataFrame, account: Account, reading: Reading) -> pl.DataFrame:
    rows = rows.with_columns(
        *by_distinct(rows["history"], src_flags=_flags(str.upper), dst_flags=_flags(str.lower)),
        *by_distinct(rows["service"], service=_one_service),
        *by_distinct(rows["proto"], proto=protocol_number),
    )
    is_netbios = (pl.col("service") == "dns") & (pl.col("dst_port") == NETBIOS_PORT)
    flows = rows.select(
        "line", "key", "src_ip", "src_port", "dst_ip", "dst_port",
        *(column for side in _SIDES for column in _counts(side)),
        start="time",
        end=pl.col("time") + microseconds(pl.col("duration")).cast(pl.Duration("us")),
        proto=_protocol(),
        state=pl.col("conn_state").cast(STATE, strict=False),
        service=pl.when(is_netbios).then(pl.lit("netbios")).otherwise("service"),
    )  # fmt: skip
    return finish_flows(flows, account, reading, KEY)


def _counts(side: str) -> list[pl.Expr]:
    """Zeek takes payload sizes from sequence numbers, which a stray packet can put out by gigabytes."""
    packets, size, payload = (pl.col(f"{_SIDES[side]}_{name}") for name in ("pkts", "ip_bytes", "bytes"))
    return [
        packets.alias(f"{side}_packets"),
        size.alias(f"{side}_bytes"),
        pl.when(payload.is_between(0, size.fill_null(payload))).then(payload).alias(f"{side}_payload_bytes"),
        pl.when(pl.col("proto") == TCP).then(f"{side}_flags"),
    ]


def _protocol() -> pl.Expr:
    """Zeek calls both kinds of ICMP `icmp`. From version 7.1 it gives the number of a protocol that it cannot name."""
    is_icmpv6 = (pl.col("proto") == ICMP) & pl.col("src_ip").str.contains(":", literal=True)
    number = pl.col("ip_proto").cast(pl.UInt8, strict=False)
    return pl.when(is_icmpv6).then(ICMPV6).otherwise(pl.coalesce("proto", number))


def _flags(case: Callable[[str], str]) -> Callable[[pl.Expr], pl.Expr]:
    """In `history`, capitals are what the originator sent."""

    def parse(history: pl.Expr) -> pl.Expr:
        sent = (
            history.str.contains(case(letter), literal=True).cast(pl.UInt8) * bits for letter, bits in _LETTERS.items()
        )
        return functools.reduce(operator.or_, sent)

    return parse


def _one_service(services: pl.Expr) -> pl.Expr:
    """Zeek lists every analyser that matched, in no order, and marks with a dash one that gave up."""
    name = pl.element()
    names = services.str.split(",").list.eval(service_name(name.filter(~name.str.starts_with("-"))).drop_nulls().sort())
    preferred = (names.list.filter(name.is_in(choice)).list.first() for choice in (_ABOVE_TLS, ["tls"]))
    return pl.coalesce(*preferred, names.list.first())
