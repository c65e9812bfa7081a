"""A Dask scheduler with its workers on loopback, and rotated captures for them to read."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np

from redshank.sources.inputs import Input
from redshank.sources.pcap import read_frames

_FILE_HEADER, _PACKET_HEADER = 24, 16
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_PATIENCE = 60


class Running(NamedTuple):
    address: str
    workers: list[subprocess.Popen[bytes]]
    start_worker: Callable[[], subprocess.Popen[bytes]]


@contextmanager
def running_cluster(
    workers: Sequence[Sequence[str]], scheduler: Sequence[str] = (), environment: Mapping[str, str] | None = None
) -> Iterator[Running]:
    """Each process is given as the words to put before its command, such as those of `taskset`."""
    from distributed import Client

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = {**os.environ, "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1", **(environment or {})}

        def start(before: Sequence[str], *arguments: str) -> subprocess.Popen[bytes]:
            command = [*before, sys.executable, "-m", "dask", *arguments, *_LOOPBACK, "--scheduler-file", "found.json"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, env=settings, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start(scheduler, "scheduler", "--port", "0")
        options = ("--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", ".")
        started = [start(before, "worker", *options) for before in workers]
        address = _address(folder / "found.json")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(len(workers), _PATIENCE)
        yield Running(address, started, lambda: start((), "worker", *options))


def _address(file: Path) -> str:
    deadline = time.monotonic() + _PATIENCE
    while not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline:
        time.sleep(0.05)
    return json.loads(file.read_text())["address"]


def rotate(capture: Path, folder: Path, count: int) -> list[Path]:
    """Cut a plain pcap file into so many, of as many packets each."""
    sizes = np.concatenate([batch.frames["captured"] for batch in read_frames([Input(capture, Event())])])
    folder.mkdir()
    paths = [folder / f"{number:03}.pcap" for number in range(count)]
    with capture.open("rb") as whole:
        header = whole.read(_FILE_HEADER)
        for path, part in zip(paths, np.array_split(sizes + _PACKET_HEADER, count), strict=True):
            path.write_bytes(header + whole.read(int(part.sum())))
    return paths
