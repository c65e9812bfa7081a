"""The fields of EVE events that are read, and the ports of any event."""

import polars as pl

from redshank.schema.protocols import ICMP, ICMPV6
from redshank.schema.tables import Columns
from redshank.sources.text.values import icmp_dst_port

_TEXT, _COUNT = pl.String(), pl.Int64()


def _texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, _TEXT)


def _counts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, _COUNT)


_DNS = {
    **_texts("type", "rrname", "rrtype", "rcode", "rdata"),
    "id": _COUNT,
    "queries": pl.List(pl.Struct(_texts("rrname", "rrtype"))),
    "answers": pl.List(pl.Struct(_texts("rrtype", "rdata"))),
    "grouped": pl.Struct({"A": pl.List(_TEXT), "AAAA": pl.List(_TEXT)}),
}
_ALERT = {
    **_texts("signature", "category"),
    **_counts("signature_id", "severity"),
    "target": pl.Struct(_texts("ip")),
    "metadata": pl.Struct({"signature_severity": pl.List(_TEXT), "mitre_technique_id": pl.List(_TEXT)}),
}
_FLOW = _texts("start", "end", "src_ip") | _counts("pkts_toserver", "pkts_toclient", "bytes_toserver", "bytes_toclient")

FIELDS: Columns = {
    **_texts("timestamp", "event_type", "src_ip", "dest_ip", "proto", "app_proto", "direction"),
    **_counts("src_port", "dest_port", "icmp_type", "icmp_code"),
    "flow_id": pl.UInt64(),
    "vlan": pl.List(_COUNT),
    "flow": pl.Struct(_FLOW),
    "netflow": pl.Struct(_texts("start", "end") | _counts("pkts", "bytes")),
    "tcp": pl.Struct(_texts("tcp_flags", "tcp_flags_ts", "tcp_flags_tc")),
    "tls": pl.Struct(_texts("sni")),
    "quic": pl.Struct(_texts("sni")),
    "http": pl.Struct(
        _texts("hostname", "http_method", "url", "http_user_agent", "http_refer") | _counts("status", "length")
    ),
    "dns": pl.Struct(_DNS),
    "alert": pl.Struct(_ALERT),
}


def endpoints() -> list[pl.Expr]:
    """With `line`. Ports are as the meter has them: from the type for ICMP, and 0 for a protocol that has none."""
    proto, icmp_type = pl.col("proto"), pl.col("icmp_type")
    is_icmp = proto.is_in([ICMP, ICMPV6])
    ports = {"src_port": icmp_type, "dst_port": icmp_dst_port(proto, icmp_type, pl.col("icmp_code"))}
    return [
        pl.col("line", "src_ip", "dst_ip", "proto"),
        *(pl.when(is_icmp).then(port).otherwise(pl.col(name).fill_null(0)).alias(name) for name, port in ports.items()),
    ]


def turned_round(rows: pl.DataFrame, is_backwards: pl.Expr) -> pl.DataFrame:
    """The rows with their endpoints exchanged where `is_backwards`."""
    pairs = [
        (f"{one}_{part}", f"{other}_{part}")
        for one, other in (("src", "dst"), ("dst", "src"))
        for part in ("ip", "port")
    ]
    return rows.with_columns(pl.when(is_backwards).then(other).otherwise(one).alias(one) for one, other in pairs)
