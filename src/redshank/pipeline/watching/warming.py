"""Loads or compiles the kernels before the first real row, which would otherwise wait for that."""

import json
import struct
from dataclasses import replace

from redshank.packets.capture import Capture
from redshank.pipeline.watching.case import Case
from redshank.pipeline.watching.live_run import LiveRun
from redshank.schema.ledger import Account, Ledger
from redshank.sources.live.logs import Log
from redshank.sources.live.metering import load_kernels
from redshank.sources.text.notes import Notebook
from redshank.sources.windows import StreamWindow

_CAPTURE = struct.pack("<I2H4I4I14x", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1, 1, 0, 14, 14)  # one empty Ethernet frame
_CONNECTION = {
    "id.orig_h": "10.0.0.1", "id.resp_h": "198.51.100.1", "id.resp_p": 443, "proto": "tcp", "duration": 1.0,
    "conn_state": "SF", "history": "ShADadFf", "orig_bytes": 500, "resp_bytes": 500, "orig_pkts": 5, "resp_pkts": 5,
    "orig_ip_bytes": 700, "resp_ip_bytes": 700,
}  # fmt: skip


def warm_up(case: Case, run: LiveRun) -> None:
    """On a copy, with a few made-up connections."""
    reading = replace(run.wanted, ledger=Ledger())
    if run.source.kind == "pipe":
        load_kernels(reading)
        list(Capture(StreamWindow(iter([_CAPTURE]), 1), Account("")))
    records = ({"ts": 1e9 + 60 * n, "uid": f"C{n}", "id.orig_p": 40000 + n, **_CONNECTION} for n in range(12))
    lines = "".join(f"{json.dumps(each)}\n" for each in records).encode()
    case.copy().look([Log(lines, Account(""), reading, Notebook(reading.ledger)).add(lines)])
