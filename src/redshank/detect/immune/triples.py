"""A connection as LISYS's 49 bits: 8 of the home host, 32 of its peer, 1 for which is the server, 8 of the service."""

import polars as pl

from redshank.detect.outcomes import IS_TCP, IS_UDP, port_rank
from redshank.schema.protocols import SERVICE_PORT

_OTHER_PROTOCOL, _OTHER_PORT = 253, 255


def _folded(address: pl.Expr) -> pl.Expr:
    """32 bits that keep neighbours in IPv4 alike."""
    words = [
        (address // pl.lit(1 << shift, pl.UInt128)).cast(pl.UInt32, wrap_numerical=True) for shift in (0, 32, 64, 96)
    ]
    return (words[0] ^ words[1] ^ words[2] ^ words[3]).cast(pl.Int64)


def _service() -> pl.Expr:
    """Known services are spread over the codes; all other ports share one."""
    port = pl.col("dst_port").fill_null(0).cast(pl.Int64)
    return (
        pl.when(~IS_TCP & ~IS_UDP)
        .then(_OTHER_PROTOCOL)
        .when(port_rank("dst_port") >= SERVICE_PORT)
        .then((2 * port + IS_UDP) % _OTHER_PROTOCOL)
        .otherwise(_OTHER_PORT)
    )


_HOST, _SIDE = _folded(pl.col("host")), pl.col("is_inbound").cast(pl.Int64)
_PEER = _folded(pl.when("is_inbound").then("src_ip").otherwise("dst_ip"))
TRIPLE = (_HOST % 256 * (1 << 41) + _PEER * (1 << 9) + _SIDE * (1 << 8) + _service()).alias("triple")
TISSUE_NUMBER = (2 * _HOST + _SIDE).alias("tissue")
