"""`flow` events, and the one-way `netflow` events that stand in where there are none."""

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.protocols import TCP
from redshank.schema.states import connection_state
from redshank.schema.tables import SIDES, Batch
from redshank.sources.eve.fields import endpoints
from redshank.sources.reading import Reading
from redshank.sources.text.notes import KEY
from redshank.sources.text.records import finish_flows
from redshank.sources.text.values import by_distinct, offset_time, service_name

_ETHERNET_HEADER, _VLAN_TAG, _IP_HEADER = 14, 4, 20
_RECENT_LINES = 64  # within which the other half of a flow is written
_SHARED = ("key", "app_proto", "vlan")


def flow_rows(events: pl.DataFrame, account: Account, reading: Reading) -> pl.DataFrame:
    flow, tcp = pl.col("flow").struct, pl.col("tcp").struct
    flows = events.select(
        *endpoints(), *_SHARED, offset_time(flow["start"]), offset_time(flow["end"]),
        src_packets=flow["pkts_toserver"], src_bytes=flow["bytes_toserver"], src_flags=tcp["tcp_flags_ts"],
        dst_packets=flow["pkts_toclient"], dst_bytes=flow["bytes_toclient"], dst_flags=tcp["tcp_flags_tc"],
    )  # fmt: skip
    return _finish(flows, account, reading)


class HalfJoiner:
    """Suricata writes the opener's half of a flow and then, if it sent anything, the responder's."""

    def __init__(self, account: Account, reading: Reading) -> None:
        self._account, self._reading = account, reading
        self._held: list[pl.DataFrame] = []

    def add(self, events: pl.DataFrame) -> pl.DataFrame:
        events = pl.concat([*self._held, events])
        is_recent = pl.col("line").min().over("key") > pl.col("line").max() - _RECENT_LINES
        self._held = [events.filter(is_recent)]
        return self._join(events.filter(~is_recent))

    def finish(self) -> Batch:
        return {"flows": self._join(self._held[0])} if self._held else {}

    def _join(self, events: pl.DataFrame) -> pl.DataFrame:
        half = pl.col("netflow").struct
        halves = events.select(
            *endpoints(), *_SHARED, offset_time(half["start"]), offset_time(half["end"]),
            packets=half["pkts"], bytes=half["bytes"], flags=pl.col("tcp").struct["tcp_flags"],
        )  # fmt: skip
        is_reply = pl.col("src_ip", "src_port") != pl.col("src_ip", "src_port").first().over("key")
        halves = halves.with_columns(
            is_reply=pl.any_horizontal(is_reply).fill_null(False) & pl.col("key").is_not_null()
        )
        counts = ("packets", "bytes", "flags")
        opened = halves.filter(~pl.col("is_reply")).rename({name: f"src_{name}" for name in counts})
        replies = halves.filter("is_reply").select("key", pl.col("end", *counts).name.prefix("dst_"))
        flows = opened.join(replies.unique("key", keep="first"), "key", "left", maintain_order="left").with_columns(
            pl.col("dst_packets", "dst_bytes").fill_null(0),
            pl.col("dst_flags").fill_null("00"),
            end=pl.max_horizontal("end", "dst_end"),
        )
        return _finish(flows, self._account, self._reading)


def _finish(flows: pl.DataFrame, account: Account, reading: Reading) -> pl.DataFrame:
    src, dst = (
        pl.col(f"{side}_flags").str.to_integer(base=16, strict=False).cast(pl.UInt8, strict=False) for side in SIDES
    )
    is_tracked = (pl.col("proto") == TCP) & ((src | dst) != 0)  # Suricata writes 00 where it saw no handshake begin
    flows = flows.with_columns(
        *map(_ip_bytes, SIDES),
        *by_distinct(flows["app_proto"], service=service_name),
        src_flags=pl.when(is_tracked).then(src),
        dst_flags=pl.when(is_tracked).then(dst),
    )
    spoke = (pl.col(f"{side}_packets") > 0 for side in SIDES)
    flows = flows.with_columns(connection_state(pl.col("src_flags"), pl.col("dst_flags"), *spoke))
    return finish_flows(flows, account, reading, KEY)


def _ip_bytes(side: str) -> pl.Expr:
    """Suricata counts whole frames. Where too little would be left, the link was not Ethernet."""
    packets, frames = pl.col(f"{side}_packets"), pl.col(f"{side}_bytes")
    inner = frames - packets * (_ETHERNET_HEADER + _VLAN_TAG * pl.col("vlan").list.len().fill_null(0))
    return pl.when(inner >= packets * _IP_HEADER).then(inner).otherwise(frames).alias(f"{side}_bytes")
