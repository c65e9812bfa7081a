"""Loss over veth beside tcpdump, and the collector's rate. All traffic stays in a network namespace made here.

These are rates and not times, so the suite prints its own tables. It needs root, tcpdump and tcpreplay.
"""

import os
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from redshank.sources.live.system import call
from redshank.store import open_store
from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents

from .. import inputs
from ..measure import CommandError, Comparison
from ..netflow_exports import PER_DATAGRAM, datagrams, v9_records

_WATCH = [str(Path(sys.executable).with_name("redshank")), "watch", "--format", "json"]
_TCPDUMP = ["tcpdump", "-i", "near", "-B", "65536", "-w", os.devnull]  # a buffer as large as ours
_LINKS = """link set lo up
link add near mtu 65000 type veth peer name far mtu 65000
link set near up
link set far up"""
_NEW_NETWORK = 0x40000000
_SECONDS, _STEP_DOWN, _MOST_STEPS, _PATIENCE = 5, 0.8, 4, 60
_RECORDS, _OFFERED, _PORT = 3_000_000, 500_000, 2055
_SCANS = 7


def comparisons(folder: Path) -> Iterator[Comparison]:
    if os.geteuid() or not all(map(shutil.which, ("ip", "tcpdump", "tcpreplay"))):
        print("### Live inputs\n\nNot run: it needs root, iproute2, tcpdump and tcpreplay.\n")
        return
    capture = inputs.replayed(folder)
    with _namespace():
        print(_capturing(capture), flush=True)
        print(_collecting(), flush=True)
        print(_noticing(), flush=True)
    yield from ()


def _capturing(capture: Path) -> str:
    """From the sender's top speed downwards, until tcpdump loses nothing."""
    rows, pace = [], "--topspeed"
    for _ in range(_MOST_STEPS):
        with _listening(_TCPDUMP, "packet", r"(\d+) packets? captured") as counts:
            sent, rate, bits = _replay(capture, pace)
        rows.append(f"| tcpdump, to /dev/null | {rate:,.0f} | {bits:,.0f} | {sent:,} | {sent - counts[0]:,} |")
        if counts[0] >= sent:
            break
        pace = f"--pps={rate * _STEP_DOWN:.0f}"
    with _listening([*_WATCH, "--interface", "near"], "packet", r"Read ([\d,]+) packets") as counts:
        sent, rate, bits = _replay(capture, pace)
    rows.append(f"| `redshank watch` | {rate:,.0f} | {bits:,.0f} | {sent:,} | {sent - counts[0]:,} |")
    head = ["| Reader | Packets a second | Mbit/s | Sent | Lost |", "|---|--:|--:|--:|--:|"]
    return "\n".join([f"### Live capture over veth, for {_SECONDS} s", "", *head, *rows, ""])


def _replay(capture: Path, pace: str) -> tuple[int, float, float]:
    """Each loop has new addresses, so that flows keep coming."""
    options = ["-i", "far", "--preload-pcap", "--loop=0", "--unique-ip", f"--duration={_SECONDS}", "--no-flow-stats"]
    command = ["nice", "-n", "-20", "tcpreplay", *options, pace, str(capture)]  # a busy reader must not slow the sender
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    sent, rate, bits = (_number(each, said) for each in (r"Successful packets:\s+(\d+)", r"(\S+) pps", r"(\S+) Mbps"))
    return int(sent), rate, bits


def _collecting() -> str:
    """The time runs until the last record has been through the detectors, so no queue can flatter it."""
    parts = list(datagrams(v9_records(_RECORDS)))
    whole = [header + body for header, body in zip(parts[::2], parts[1::2], strict=True)]
    command = [*_WATCH, "--listen", f"127.0.0.1:{_PORT}"]
    with _listening(command, "udp", r"([\d,]+) used") as counts, socket.socket(type=socket.SOCK_DGRAM) as sender:
        began = time.perf_counter()
        for number, datagram in enumerate(whole):
            if number % 20 == 0:
                time.sleep(max(0, began + number * PER_DATAGRAM / _OFFERED - time.perf_counter()))
            sender.sendto(datagram, ("127.0.0.1", _PORT))
    rate = counts[0] / (time.perf_counter() - began)
    head = ["| Reader | Records a second, to the end | Sent | Lost |", "|---|--:|--:|--:|"]
    row = f"| `redshank watch` | {rate:,.0f} | {_RECORDS:,} | {_RECORDS - counts[0]:,} |"
    return "\n".join([f"### NetFlow v9 on UDP, offered at {_OFFERED:,} records a second", "", *head, row, ""])


def _noticing() -> str:
    """From the first probe of each connect scan until the store has its incident."""
    delays = []
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 22)):
        command = [*_WATCH, "--interface", "lo", "--home-net", "127.0.0.0/8", "--store", folder]
        with _listening(command, "packet", r"Read ([\d,]+) packets"), open_store(folder) as store:
            for scan in range(_SCANS):
                time.sleep(2 * scan / _SCANS)  # so that scans fall all over the time between two looks
                began = time.perf_counter()
                for port in range(1, 1001):
                    with socket.socket() as probe:
                        probe.bind((f"127.0.0.{10 + scan}", 0))
                        probe.connect_ex(("127.0.0.1", port))
                while not list_incidents(store, Filter(host=f"127.0.0.{10 + scan}")):
                    if time.perf_counter() - began > _PATIENCE:
                        raise CommandError("the scan was not noticed")
                    time.sleep(0.05)
                delays.append(time.perf_counter() - began)
    row = f"| {_SCANS} | {statistics.median(delays):.1f} | {max(delays):.1f} |"
    head = ["| Scans | Median (s) | Longest (s) |", "|--:|--:|--:|"]
    return "\n".join(["### From a connect scan to its incident in the store", "", *head, row, ""])


@contextmanager
def _namespace() -> Iterator[None]:
    """It has no name, and ends with its last process."""
    with Path("/proc/thread-self/ns/net").open() as outside:
        call("unshare", _NEW_NETWORK)
        try:
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")  # or the links would chatter
            subprocess.run(["ip", "-batch", "-"], input=_LINKS, text=True, check=True)
            yield
        finally:
            call("setns", outside.fileno(), _NEW_NETWORK)


@contextmanager
def _listening(command: Sequence[str], sockets: str, count: str) -> Iterator[list[int]]:
    """Runs a reader during the block. The list then holds the count that it reported."""
    counts: list[int] = []
    with tempfile.TemporaryFile("w+") as said, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=said) as run:
        try:
            deadline = time.monotonic() + _PATIENCE
            while run.poll() is None and time.monotonic() < deadline and not _is_bound(sockets):
                time.sleep(0.05)
            time.sleep(2)  # for it to finish starting
            yield counts
            time.sleep(1.2 * (command is _TCPDUMP))  # it would not wait for its last block
            run.send_signal(signal.SIGINT)
            run.wait(_PATIENCE)
        finally:
            run.kill()
        said.seek(0)
        counts.append(int(_number(count, said.read())))


def _is_bound(sockets: str) -> bool:
    return re.search(rf" 0003 |:{_PORT:04X} ", Path("/proc/thread-self/net", sockets).read_text()) is not None


def _number(pattern: str, text: str) -> float:
    if not (found := re.search(pattern, text)):
        raise CommandError(f"no match for {pattern} in: {text[-500:]}")
    return float(found[1].replace(",", ""))
