"""Five million one-way NetFlow v9 records to flows, and to incidents."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from .. import tools
from ..measure import STDERR, Command, Comparison
from ..netflow_exports import RECORD, datagrams, v9_records

_RECORDS = 5_000_000


def comparisons(folder: Path) -> Iterator[Comparison]:
    export, table = folder / "netflow.v9", folder / "netflow.csv"
    if not table.exists():
        exported = v9_records(_RECORDS)
        export.write_bytes(b"".join(datagrams(exported)))
        pl.DataFrame({name: exported[name].astype(np.int64) for name in RECORD.names}).write_csv(table)
    bare_read = "import sys, polars; print(polars.read_csv(sys.argv[1]).shape)"
    commands = [
        tools.redshank("`redshank flows`", "flows", export, "-o", "flows.parquet", output="flows.parquet"),
        tools.redshank("`redshank analyze`", "analyze", export, "--format", "json", output=STDERR),
        Command("polars", "Polars, only reading the same records as CSV", [sys.executable, "-c", bare_read, table]),
    ]
    yield Comparison("NetFlow v9: 5 million one-way records", commands, [export, table])
