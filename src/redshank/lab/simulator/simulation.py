"""Scenes, the truth about the attacks in them, and their sum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from .packets import expand
from .pcap import write_pcap
from .table import Table, join

EPOCH = datetime(2025, 3, 3, 8, tzinfo=UTC)  # a Monday morning; scenes count seconds from here


@dataclass(frozen=True)
class PlantedAttack:
    """What a detector should report. `start` and `end` are the times of the first and last packet."""

    kind: str
    source: str | None  # None when the sender hides behind other addresses
    targets: tuple[str, ...]
    start: datetime
    end: datetime

    @property
    def end_seconds(self) -> float:
        return (self.end - EPOCH).total_seconds()


@dataclass(frozen=True, eq=False)
class Scene:
    conversations: Table
    attacks: tuple[PlantedAttack, ...] = ()

    def __add__(self, other: "Scene") -> "Scene":
        return Scene(join([self.conversations, other.conversations]), self.attacks + other.attacks)


def harmless(*tables: Table) -> Scene:
    return Scene(join(tables))


def attack(kind: str, source: str | None, targets: Sequence[str], *tables: Table) -> Scene:
    conversations = join(tables)
    times = expand(conversations)["time"]
    start, end = (EPOCH + timedelta(microseconds=int(time)) for time in (times.min(), times.max()))
    return Scene(conversations, (PlantedAttack(kind, source, tuple(targets), start, end),))


class Simulation:
    """One or more scenes on the same wire."""

    def __init__(self, scenes: Iterable[Scene]) -> None:
        self.scenes = list(scenes)

    @property
    def attacks(self) -> list[PlantedAttack]:
        return sorted((planted for scene in self.scenes for planted in scene.attacks), key=lambda each: each.start)

    def write(self, path: str | Path, snaplen: int | None = None) -> int:
        """Write an Ethernet pcap file, and return the number of packets.

        Without `snaplen`, each packet is cut where its filler begins: headers and first payloads stay whole.
        """
        with Path(path).open("wb") as file:
            return self.write_to(file, snaplen)

    def write_to(self, file: BinaryIO, snaplen: int | None = None) -> int:
        conversations = join([scene.conversations for scene in self.scenes])
        return write_pcap(file, conversations, int(EPOCH.timestamp()), snaplen)
