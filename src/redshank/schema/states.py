"""Zeek's connection states, worked out from the TCP flags that each side has sent."""

import functools

import polars as pl

from redshank.schema.protocols import ACK, FIN, RST, SYN, TCP, UDP

STATE = pl.Enum(["S0", "S1", "SF", "REJ", "S2", "S3", "RSTO", "RSTR", "RSTOS0", "RSTRH", "SH", "SHR", "OTH"])
_CONTROL = FIN | SYN | RST | ACK


def tcp_state(src: int, dst: int) -> str:
    """The state of a connection whose originator sent the flags `src`, and whose responder sent `dst`."""
    if src & dst & FIN:
        return "SF"
    if dst & RST:
        if src & SYN:
            return "RSTR" if dst & (SYN | FIN) or src & ACK else "REJ"
        return "RSTR" if src & (FIN | RST) else "RSTRH"
    if src & RST:
        if dst & (SYN | FIN):
            return "RSTO"
        return "RSTOS0" if src & SYN and not src & (ACK | FIN) else "OTH"
    if src & FIN:
        return "S2" if dst & SYN else "SH"
    if dst & FIN:
        return "S3" if src & SYN else "SHR"
    if dst & SYN:
        return "S1" if src & (SYN | ACK) else "OTH"
    return "S0" if src & SYN and not dst else "OTH"


def connection_state(src_flags: pl.Expr, dst_flags: pl.Expr, src_spoke: pl.Expr, dst_spoke: pl.Expr) -> pl.Expr:
    """The `state` column of a table that has `proto`."""
    tcp = (src_flags.cast(pl.UInt32) & _CONTROL) * (_CONTROL + 1) + (dst_flags.cast(pl.UInt32) & _CONTROL)
    udp = pl.lit(pl.Series(["OTH", "SHR", "S0", "SF"], dtype=STATE)).gather(src_spoke.cast(pl.UInt8) * 2 + dst_spoke)
    return (
        pl.when(pl.col("proto") == TCP)
        .then(pl.lit(_tcp_states()).gather(tcp))
        .when(pl.col("proto") == UDP)
        .then(udp)
        .otherwise(pl.lit("OTH", STATE))
        .alias("state")
    )


@functools.cache
def _tcp_states() -> pl.Series:
    every = range(_CONTROL + 1)
    return pl.Series([tcp_state(src, dst) for src in every for dst in every], dtype=STATE)
