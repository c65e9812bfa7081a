"""NetFlow v9 records, and the datagrams that export them."""

import struct
from collections.abc import Iterator

import numpy as np

from redshank.native.jit import Array

PER_DATAGRAM, _DATAGRAMS_PER_TEMPLATE = 25, 20
BOOT, _MILLISECONDS = 1_740_988_800, 3_600_000
_FIELDS = {
    "src": (8, 4), "dst": (12, 4), "first": (22, 4), "last": (21, 4), "bytes": (1, 8), "packets": (2, 8),
    "input": (10, 4), "output": (14, 4), "src_port": (7, 2), "dst_port": (11, 2), "proto": (4, 1), "flags": (6, 1),
}  # fmt: skip
RECORD = np.dtype([(name, f">u{size}") for name, (_, size) in _FIELDS.items()])


def v9_records(total: int) -> Array:
    """An hour of TCP connections, each direction exported up to a minute after it ended."""
    rng, count = np.random.default_rng(1), total // 2
    records = np.zeros((2, count), RECORD)
    hosts = np.stack([(10 << 24) + rng.integers(5000, size=count), (93 << 24) + rng.zipf(1.3, count) % 100_000])
    ports = np.stack([rng.integers(32768, 61000, count), rng.choice([443, 80, 993], count)])
    records["src"], records["dst"], records["src_port"], records["dst_port"] = hosts, hosts[::-1], ports, ports[::-1]
    records["first"] = rng.integers(_MILLISECONDS, size=count) + np.array([[0], [20]])
    records["last"] = records["first"] + rng.exponential(3000, count)
    records["packets"] = 4 + rng.geometric(0.1, (2, count))
    records["bytes"] = records["packets"] * rng.integers(80, 1200, (2, count))
    records["proto"], records["flags"] = 6, 0x1B
    return records.ravel()[np.argsort(records["last"].ravel() + rng.integers(60_000, size=total))]


def datagrams(records: Array) -> Iterator[bytes]:
    fields = b"".join(struct.pack("!HH", *field) for field in _FIELDS.values())
    template = struct.pack("!4H", 0, 8 + len(fields), 256, len(_FIELDS)) + fields
    for number, rows in enumerate(records.reshape(-1, PER_DATAGRAM)):
        uptime, declares = int(rows["last"].max()), number % _DATAGRAMS_PER_TEMPLATE == 0
        yield struct.pack("!HH4I", 9, len(rows) + declares, uptime, BOOT + uptime // 1000, number, 0)
        yield template * declares + struct.pack("!HH", 256, 4 + rows.nbytes) + rows.tobytes()
