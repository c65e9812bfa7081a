"""Five million one-way NetFlow v9 records to flows, and to incidents."""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from redshank.native.jit import Array

from .. import tools
from ..measure import STDERR, Command, Comparison

_RECORDS, PER_DATAGRAM, _DATAGRAMS_PER_TEMPLATE = 5_000_000, 25, 20
_BOOT, _MILLISECONDS = 1_740_988_800, 3_600_000
_FIELDS = {
    "src": (8, 4), "dst": (12, 4), "first": (22, 4), "last": (21, 4), "bytes": (1, 8), "packets": (2, 8),
    "input": (10, 4), "output": (14, 4), "src_port": (7, 2), "dst_port": (11, 2), "proto": (4, 1), "flags": (6, 1),
}  # fmt: skip


def comparisons(folder: Path) -> Iterator[Comparison]:
    export, table = folder / "netflow.v9", folder / "netflow.csv"
    if not table.exists():
        exported = v9_records(_RECORDS)
        export.write_bytes(b"".join(datagrams(exported)))
        pl.DataFrame({name: exported[name].astype(np.int64) for name in _FIELDS}).write_csv(table)
    bare_read = "import sys, polars; print(polars.read_csv(sys.argv[1]).shape)"
    commands = [
        tools.redshank("`redshank flows`", "flows", export, "-o", "flows.parquet", output="flows.parquet"),
        tools.redshank("`redshank analyze`", "analyze", export, "--format", "json", output=STDERR),
        Command("polars", "Polars, only reading the same records as CSV", [sys.executable, "-c", bare_read, table]),
    ]
    yield Comparison("NetFlow v9: 5 million one-way records", commands, [export, table])


def v9_records(total: int) -> Array:
    """An hour of TCP connections, each direction exported up to a minute after it ended."""
    rng, count = np.random.default_rng(1), total // 2
    records = np.zeros((2, count), [(name, f">u{size}") for name, (_, size) in _FIELDS.items()])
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
        yield struct.pack("!HH4I", 9, len(rows) + declares, uptime, _BOOT + uptime // 1000, number, 0)
        yield template * declares + struct.pack("!HH", 256, 4 + rows.nbytes) + rows.tobytes()
