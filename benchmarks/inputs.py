"""Simulated captures, written once and kept. Delete them after changing the simulator."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from isal import igzip

from redshank.lab import simulator

from .clusters import rotate


def backbone(folder: Path) -> Path:
    return _kept(folder / "backbone.pcap", lambda: simulator.backbone(1, 1_000_000, 8_000_000), snaplen=96)


def whole_packets(folder: Path) -> Path:
    return _kept(folder / "whole.pcap", lambda: simulator.backbone(1, 175_000, 5_600_000), snaplen=65535)


def replayed(folder: Path) -> Path:
    return _kept(folder / "replayed.pcap", lambda: simulator.backbone(1, 3_000, 100_000), snaplen=65535)


def office(folder: Path) -> Path:
    return _kept(folder / "office.pcap", simulator.office_day)


def bins(folder: Path, count: int) -> Path:
    """So many Pisa bins of 65,000 one-way flows and 200,000 packets, and then the tails of the longest flows."""
    shape = 32_000 * count, 200_000 * count, 2 * count
    return _kept(folder / f"bins-{count}.pcap", lambda: simulator.backbone(1, *shape), snaplen=96)


def archive(folder: Path, million_flows: int) -> Path:
    """As `tcpdump -G 300 -z gzip` leaves it."""
    path, unfinished = folder / f"archive-{million_flows}", folder / "archive.part"
    if not path.exists():
        shape = 1_000_000 * million_flows, 16_000_000 * million_flows, 6000
        whole = _kept(folder / "archive.pcap", lambda: simulator.backbone(1, *shape), snaplen=96)
        shutil.rmtree(unfinished, ignore_errors=True)
        for part in rotate(whole, unfinished, 20):
            part.with_suffix(".pcap.gz").write_bytes(igzip.compress(part.read_bytes()))
            part.unlink()
        whole.unlink()
        unfinished.rename(path)
    return path


def _kept(path: Path, simulate: Callable[[], simulator.Simulation], snaplen: int | None = None) -> Path:
    if not path.exists():
        print(f"Writing {path}", file=sys.stderr)
        unfinished = path.with_suffix(".part")
        simulate().write(unfinished, snaplen)
        unfinished.rename(path)
    return path
