"""Flows as IPFIX (RFC 7011) over UDP, with a record for each direction that spoke.

Every datagram carries its template, so a collector that starts late, or misses one, can read the next.
"""

import socket
import struct
import time
from collections.abc import Iterator

import numpy as np
import polars as pl

from redshank.native.jit import Array
from redshank.schema.addresses import IPV4, split_halves
from redshank.schema.errors import FileError, UsageError
from redshank.schema.places import Place
from redshank.schema.protocols import ICMP, ICMP_COUNTERPARTS, ICMPV6
from redshank.schema.tables import SIDES, swap_sides

_MOST_BYTES = 1400  # so that no datagram is fragmented
_BURST, _PAUSE_SECONDS = 32, 0.001  # a collector's socket holds only about a hundred datagrams
_VERSION, _TEMPLATE_SET, _INITIATOR, _REVERSE_INITIATOR = 10, 2, 1, 2
_HEADERS = struct.Struct(">HHIII")
_FIELDS = {  # each with IANA's number
    "start": (152, ">u8"),
    "end": (153, ">u8"),
    "src_packets": (2, ">u8"),
    "src_bytes": (1, ">u8"),
    "src_port": (7, ">u2"),
    "dst_port": (11, ">u2"),
    "proto": (4, "u1"),
    "src_flags": (6, "u1"),
    "direction": (239, "u1"),
}


class _Template:
    def __init__(self, number: int, addresses: tuple[int, int], address_type: str) -> None:
        fields = _FIELDS | {f"{side}_ip": (each, address_type) for side, each in zip(SIDES, addresses, strict=True)}
        self.number, self._record = number, np.dtype([(name, kind) for name, (_, kind) in fields.items()])
        described = [each for name, (element, _) in fields.items() for each in (element, self._record[name].itemsize)]
        words = [_TEMPLATE_SET, 8 + 4 * len(fields), number, len(fields), *described]
        self.text = struct.pack(f">{len(words)}H", *words)
        self.records_each = (_MOST_BYTES - _HEADERS.size - len(self.text) - 4) // self._record.itemsize

    def records(self, rows: pl.DataFrame) -> Array:
        records = np.empty(len(rows), self._record)
        for name in _FIELDS:
            records[name] = rows[name].to_numpy()
        for name in ("src_ip", "dst_ip"):
            high, low = split_halves(pl.col(name))
            halves = rows.select(high=high, low=low).to_numpy()
            records[name] = halves if self._record[name].shape else halves[:, 1]
        return records


_IPV4, _IPV6 = _Template(256, (8, 12), ">u4"), _Template(257, (27, 28), "(2,)>u8")


class IpfixExporter:
    """Nobody need be listening. `lost` counts the records that this machine would not send."""

    def __init__(self, address: str) -> None:
        if not ((place := Place.parse(address)) and place.port):
            raise UsageError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:4739")
        try:
            family, kind, _, _, found = socket.getaddrinfo(*place, type=socket.SOCK_DGRAM)[0]
            self._socket, self._place = socket.socket(family, kind), found
        except (OSError, UnicodeError) as error:
            raise FileError(address, f"cannot send there ({getattr(error, 'strerror', error)})") from None
        self.records = self.lost = 0

    def send(self, flows: pl.DataFrame) -> None:
        for number, (datagram, records) in enumerate(self._datagrams(flows), 1):
            try:
                self._socket.sendto(datagram, self._place)
            except OSError:
                self.lost += records
            self.records += records
            if number % _BURST == 0:
                time.sleep(_PAUSE_SECONDS)

    def close(self) -> None:
        self._socket.close()

    def _datagrams(self, flows: pl.DataFrame) -> Iterator[tuple[bytes, int]]:
        rows, is_ipv4 = _one_way(flows), IPV4.holds(pl.col("src_ip")) & IPV4.holds(pl.col("dst_ip"))
        for template, some in ((_IPV4, rows.filter(is_ipv4)), (_IPV6, rows.filter(~is_ipv4))):
            records = template.records(some)
            for first in range(0, len(records), template.records_each):
                piece = records[first : first + template.records_each]
                sets = template.text + struct.pack(">HH", template.number, 4 + piece.nbytes) + piece.tobytes()
                header = _HEADERS.pack(_VERSION, _HEADERS.size + len(sets), int(time.time()), self.records % 2**32, 0)
                yield header + sets, len(piece)


def _one_way(flows: pl.DataFrame) -> pl.DataFrame:
    """A count that the source did not supply goes as 0, since IPFIX has no null."""
    flows = flows.filter(pl.col("proto").fill_null(0) < 256)
    sent, replied = pl.col("src_packets").ne_missing(0), pl.col("dst_packets") > 0
    forward = flows.filter(sent | ~replied.fill_null(False)).with_columns(direction=_INITIATOR)
    back = swap_sides(flows.filter(replied)).with_columns(direction=_REVERSE_INITIATOR)
    rows = pl.concat([forward, back]).with_columns(pl.col("start", "end").dt.epoch("ms"), *_icmp_ports())
    return rows.select(*_FIELDS, "src_ip", "dst_ip").fill_null(0)


def _icmp_ports() -> tuple[pl.Expr, pl.Expr]:
    """Collectors look for the type and code in the destination port. A flow has the reply's type there, or the code."""
    proto, kind, other = pl.col("proto"), pl.col("src_port"), pl.col("dst_port")
    row = (proto == ICMPV6).cast(pl.Int32) * ICMP_COUNTERPARTS.shape[1]
    counterpart = pl.lit(pl.Series(ICMP_COUNTERPARTS.ravel())).gather(row + kind % 256)
    code, is_icmp = pl.when(other == counterpart).then(0).otherwise(other % 256), proto.is_in([ICMP, ICMPV6])
    return (
        pl.when(is_icmp).then(0).otherwise(kind).alias("src_port"),
        pl.when(is_icmp).then(kind % 256 * 256 + code).otherwise(other).alias("dst_port"),
    )
