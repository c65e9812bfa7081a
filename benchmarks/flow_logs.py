"""Flows in the formats of other tools. Each writer takes the columns of a flow file, in order of `end`."""

from pathlib import Path

import numpy as np
import polars as pl

from . import netflow_exports as netflow

_START, _END, _PROTO = pl.col("start"), pl.col("end"), pl.col("proto")
_SECONDS = (_END - _START).dt.total_microseconds() / 1e6
_PROTOCOL = _PROTO.replace_strict({6: "TCP", 17: "UDP"}, default="ICMP")


def eve(flows: pl.DataFrame, path: Path) -> None:
    def time(column: pl.Expr) -> pl.Expr:
        return column.dt.strftime("%Y-%m-%dT%H:%M:%S%.6f+0000")

    def flags(side: str) -> pl.Expr:
        return pl.col(f"{side}_flags").replace_strict({bits: f"{bits:02x}" for bits in range(256)}, default="00")

    counts = {
        f"{name}_{way}": pl.col(f"{side}_{column}")
        for name, column in (("pkts", "packets"), ("bytes", "bytes"))
        for way, side in (("toserver", "src"), ("toclient", "dst"))
    }
    flows.select(
        time(_END).alias("timestamp"), pl.int_range(pl.len()).alias("flow_id"), pl.lit("flow").alias("event_type"),
        "src_ip", "src_port", dest_ip="dst_ip", dest_port="dst_port", proto=_PROTOCOL, app_proto="service",
        flow=pl.struct(**counts, start=time(_START), end=time(_END), reason=pl.lit("timeout")),
        tcp=pl.struct(tcp_flags_ts=flags("src"), tcp_flags_tc=flags("dst")),
    ).write_ndjson(path)  # fmt: skip


def argus(flows: pl.DataFrame, path: Path) -> None:
    flows.select(
        StartTime=_START.dt.strftime("%Y/%m/%d %H:%M:%S%.6f"), Dur=_SECONDS, Proto=_PROTOCOL.str.to_lowercase(),
        SrcAddr="src_ip", Sport="src_port", Dir=pl.lit("<->"), DstAddr="dst_ip", Dport="dst_port",
        State=pl.when(pl.col("dst_packets") > 0).then(pl.lit("CON")).otherwise(pl.lit("INT")),
        TotPkts=pl.col("src_packets") + pl.col("dst_packets"), TotBytes=pl.col("src_bytes") + pl.col("dst_bytes"),
        SrcBytes="src_bytes",
    ).write_csv(path, float_precision=6)  # fmt: skip


def cic(flows: pl.DataFrame, path: Path) -> None:
    """With 70 more columns of statistics, as the real ones have."""
    columns = {
        "Src IP": "src_ip", "Src Port": "src_port", "Dst IP": "dst_ip", "Dst Port": "dst_port", "Protocol": "proto",
        "Timestamp": _START.dt.strftime("%d/%m/%Y %I:%M:%S %p"), "Flow Duration": (_SECONDS * 1e6).cast(pl.Int64),
        "Tot Fwd Pkts": "src_packets", "Tot Bwd Pkts": "dst_packets",
        "TotLen Fwd Pkts": "src_payload_bytes", "TotLen Bwd Pkts": "dst_payload_bytes",
        **{f"Statistic {number}": pl.col("dst_bytes") % (number * number + 1) for number in range(70)},
    }  # fmt: skip
    flows.select(**columns).write_csv(path)


def nfdump(flows: pl.DataFrame, path: Path) -> None:
    letters = {
        bits: "".join(letter if bits & 32 >> at else "." for at, letter in enumerate("UAPRSF")) for bits in range(256)
    }
    _one_way(flows).select(
        ts=_START.dt.strftime("%F %T%.3f"), te=_END.dt.strftime("%F %T%.3f"), td=_SECONDS, sa="src_ip", da="dst_ip",
        sp="src_port", dp="dst_port", pr=_PROTOCOL, flg=pl.col("src_flags").replace_strict(letters),
        ipkt="src_packets", ibyt="src_bytes",
    ).write_csv(path, float_precision=3)  # fmt: skip


def aws(flows: pl.DataFrame, path: Path) -> None:
    _one_way(flows).select(
        version=2, account_id=123456789010, interface_id=pl.lit("eni-0123456789abcdef0"), srcaddr="src_ip",
        dstaddr="dst_ip", srcport="src_port", dstport="dst_port", protocol="proto", packets="src_packets",
        bytes="src_bytes", start=_START.dt.epoch("s"), end=_END.dt.epoch("s"), action=pl.lit("ACCEPT"),
        log_status=pl.lit("OK"),
    ).write_csv(path, separator=" ")  # fmt: skip


def netflow_v9(flows: pl.DataFrame, path: Path) -> None:
    """Of the IPv4 flows."""

    def address(column: str) -> pl.Expr:
        octets = pl.col(column).str.split(".").cast(pl.List(pl.Int64))
        return pl.sum_horizontal(octets.list.get(at) * 256 ** (3 - at) for at in range(4))

    rows = _one_way(flows.filter(~pl.col("src_ip").str.contains(":"))).select(
        "src_port", "dst_port", "proto", src=address("src_ip"), dst=address("dst_ip"), flags="src_flags",
        first=_START.dt.epoch("ms") - 1000 * netflow.BOOT, last=_END.dt.epoch("ms") - 1000 * netflow.BOOT,
        bytes="src_bytes", packets="src_packets",
    )  # fmt: skip
    records = np.zeros(len(rows) - len(rows) % netflow.PER_DATAGRAM, netflow.RECORD)
    for column in rows.head(len(records)):
        records[column.name] = column.to_numpy()
    path.write_bytes(b"".join(netflow.datagrams(records)))


def _one_way(flows: pl.DataFrame) -> pl.DataFrame:
    halves = (
        flows.select(
            "start", "end", "proto", dst_ip=f"{other}_ip", dst_port=f"{other}_port",
            **{f"src_{name}": f"{side}_{name}" for name in ("ip", "port", "packets", "bytes", "flags")},
        )
        for side, other in (("src", "dst"), ("dst", "src"))
    )  # fmt: skip
    return pl.concat(halves).filter(pl.col("src_packets") > 0).fill_null(0).sort("end", maintain_order=True)
