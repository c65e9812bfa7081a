"""Simulated inputs, written once and kept. Delete them after changing the simulator."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from isal import igzip

from redshank.lab import simulator

from .clusters import rotate


def backbone(folder: Path) -> Path:
    return _capture(folder / "backbone.pcap", lambda: simulator.backbone(1, 1_000_000, 8_000_000), snaplen=96)


def whole_packets(folder: Path) -> Path:
    return _capture(folder / "whole.pcap", lambda: simulator.backbone(1, 175_000, 5_600_000), snaplen=65535)


def replayed(folder: Path) -> Path:
    return _capture(folder / "replayed.pcap", lambda: simulator.backbone(1, 3_000, 100_000), snaplen=65535)


def office(folder: Path) -> Path:
    return _capture(folder / "office.pcap", simulator.office_day)


def bins(folder: Path, count: int) -> Path:
    """So many Pisa bins of 65,000 one-way flows and 200,000 packets, and then the tails of the longest flows."""
    shape = 32_000 * count, 200_000 * count, 2 * count
    return _capture(folder / f"bins-{count}.pcap", lambda: simulator.backbone(1, *shape), snaplen=96)


def archive(folder: Path, million_flows: int) -> Path:
    """As `tcpdump -G 300 -z gzip` leaves it."""

    def write(path: Path) -> None:
        whole = path.with_suffix(".pcap")
        simulator.backbone(1, 1_000_000 * million_flows, 16_000_000 * million_flows, 6000).write(whole, 96)
        for part in rotate(whole, path, 20):
            part.with_suffix(".pcap.gz").write_bytes(igzip.compress(part.read_bytes()))
            part.unlink()

    return kept(folder / f"archive-{million_flows}", write)


def kept(path: Path, write: Callable[[Path], object]) -> Path:
    """A file or a folder, which `write` makes if it is not there. A run that is cut short leaves no half of one."""
    if not path.exists():
        print(f"Writing {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(unfinished := Path(scratch, path.name))
            unfinished.rename(path)
    return path


def _capture(path: Path, simulate: Callable[[], simulator.Simulation], snaplen: int | None = None) -> Path:
    return kept(path, lambda unfinished: simulate().write(unfinished, snaplen))
