"""One office's day in every format, at any size. The seed is one that nothing was tuned on."""

import json
import shutil
import subprocess
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from isal import igzip

import redshank
from redshank.lab import simulator
from redshank.lab.simulator.audit import server_log

from . import flow_logs, tools
from .inputs import kept
from .zeek_logs import write_conn

_SEED, _HOURS = 1202, 8
_REQUESTS_A_HOST, _CALLS_A_HOST = 200, 4000
_LOGS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    "conn.log": lambda flows, path: write_conn(path, [flows]),
    "conn.json": lambda flows, path: write_conn(path, [flows]),
    "eve.json": flow_logs.eve,
    "netflow.v9": flow_logs.netflow_v9,
    "nfdump.csv": flow_logs.nfdump,
    "argus.csv": flow_logs.argus,
    "cic.csv": flow_logs.cic,
    "aws.log": flow_logs.aws,
}
_STRACE = (
    'openat(AT_FDCWD, "/srv/www/index.html", O_RDONLY|O_CLOEXEC) = 5',
    'read(5, "<!doctype html><html lang=en><he"..., 4096) = 4096',
    'write(4, "HTTP/1.1 200 OK\\r\\nServer: nginx\\r\\n"..., 4330) = 4330',
    "close(5)                                = 0",
    "epoll_wait(3, [{events=EPOLLIN, data={u32=4, u64=4}}], 512, -1) = 1",
)


class Office:
    """Each file is written when it is first asked for, and kept."""

    def __init__(self, folder: Path, hosts: int) -> None:
        self._folder, self._hosts = folder / f"growth/{hosts}-hosts", hosts

    def __getitem__(self, name: str) -> Path:
        return kept(self._folder / name, partial(self._write, name))

    @property
    def incident(self) -> dict[str, Any]:
        """The most urgent."""
        return dict(json.loads(self["incidents.json"].read_text().partition("\n")[0]))

    @cached_property
    def _flows(self) -> pl.DataFrame:
        return redshank.read_flows(self["flows.parquet"]).sort("end", maintain_order=True)

    def _write(self, name: str, path: Path) -> None:
        match name:
            case "day.pcap":
                simulator.office_day(_SEED, self._hosts, _HOURS).write(path)
            case "day.pcapng":
                subprocess.run(["editcap", "-F", "pcapng", self["day.pcap"], path], check=True)
            case "day.pcap.gz":
                with self["day.pcap"].open("rb") as plain, igzip.open(path, "wb", compresslevel=1) as packed:
                    shutil.copyfileobj(plain, packed, 1 << 20)
            case "flows.parquet" | "flows.csv" | "flows.jsonl":
                _run("flows", self["day.pcap"], "-o", path)
            case "incidents.json":
                _run("analyze", self["day.pcap"], "--format", "json", "-o", path)
            case "store":
                _run("analyze", self["day.pcap"], "--store", path)
            case "forest.model":
                _run("train", self["flows.parquet"], "--detector", "isolation-forest", "-o", path)
            case "audit.log":
                path.write_text("".join(server_log("web1", 3600 * _HOURS, _REQUESTS_A_HOST * self._hosts, seed=_SEED)))
            case "strace.log":
                _write_strace(path, _CALLS_A_HOST * self._hosts)
            case _:
                _LOGS[name](self._flows, path)


def _run(*arguments: str | Path) -> None:
    subprocess.run([tools.PROGRAM, *arguments], check=True, capture_output=True)


def _write_strace(path: Path, calls: int) -> None:
    row = pl.int_range(calls)
    call = pl.lit(pl.Series(_STRACE)).gather(row % len(_STRACE))
    seconds, micros = int(simulator.EPOCH.timestamp()) + row * 3600 * _HOURS // calls, 100_000 + row % 900_000
    line = pl.format("{} {}.{} {}", 900 + row // len(_STRACE) % 4, seconds, micros, call)
    pl.select(line).write_csv(path, include_header=False, quote_style="never")
