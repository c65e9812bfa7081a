"""Flows as Zeek conn logs."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl

import redshank

from . import inputs

_ROUNDS = 5
_HISTORIES = {"S0": "S", "REJ": "Sr", "SF": "ShADadFf", "S1": "ShADad", "RSTO": "ShADadR", "RSTR": "ShADadr"}


def conn_log(folder: Path, suffix: str) -> Path:
    """Five million flows: the metered backbone, five times in a row."""
    return inputs.kept(folder / f"conn{suffix}", lambda path: write_conn(path, _rounds(folder)))


def write_conn(path: Path, parts: Iterable[pl.DataFrame]) -> None:
    """JSON if the name ends in `.json`, and else TSV."""
    with path.open("wb", buffering=0) as file:
        for number, flows in enumerate(parts):
            rows = flows.select(**_fields(number))
            if path.suffix == ".json":
                rows.write_ndjson(file)
                continue
            if not number:
                file.write("\t".join(["#separator \\x09\n#path", "conn\n#fields", *rows.columns]).encode() + b"\n")
            rows.write_csv(file, include_header=False, separator="\t", null_value="-", float_precision=6)


def _rounds(folder: Path) -> Iterator[pl.DataFrame]:
    flows = redshank.read_flows(inputs.backbone(folder)).sort("end", maintain_order=True)
    seconds = round((flows["end"].max() - flows["start"].min()).total_seconds())
    for number in range(_ROUNDS):
        yield flows.with_columns(pl.col("start", "end") + timedelta(seconds=number * seconds))


def _fields(number: int) -> dict[str, pl.Expr]:
    history = pl.col("state").cast(pl.String).replace_strict(_HISTORIES, default="ShADadF")
    return {
        "ts": pl.col("start").dt.epoch("us") / 1e6,
        "uid": "C" + pl.int_range(pl.len()).hash(number).cast(pl.String).str.head(17),
        "id.orig_h": pl.col("src_ip"),
        "id.orig_p": pl.col("src_port"),
        "id.resp_h": pl.col("dst_ip"),
        "id.resp_p": pl.col("dst_port"),
        "proto": pl.col("proto").replace_strict({6: "tcp", 17: "udp"}, default="icmp"),
        "service": pl.col("service").replace("tls", "ssl"),
        "duration": (pl.col("end") - pl.col("start")).dt.total_microseconds() / 1e6,
        "orig_bytes": pl.col("src_payload_bytes"),
        "resp_bytes": pl.col("dst_payload_bytes"),
        "conn_state": pl.col("state"),
        "local_orig": pl.lit(True),
        "local_resp": pl.lit(False),
        "missed_bytes": pl.lit(0),
        "history": pl.when(pl.col("proto") == 6).then(history).otherwise(pl.lit("Dd")),
        "orig_pkts": pl.col("src_packets"),
        "orig_ip_bytes": pl.col("src_bytes"),
        "resp_pkts": pl.col("dst_packets"),
        "resp_ip_bytes": pl.col("dst_bytes"),
        "tunnel_parents": pl.lit(None, pl.String),
    }
