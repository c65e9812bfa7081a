"""Scenes, the truth about the attacks in them, and their sum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from .packets import expand
from .pcap import write_pcap
from .table import Table, join

if TYPE_CHECKING:
    import polars as pl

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

    def delayed(self, seconds: float) -> "Scene":
        delay = timedelta(seconds=seconds)
        attacks = tuple(replace(each, start=each.start + delay, end=each.end + delay) for each in self.attacks)
        return Scene(self.conversations | {"start": self.conversations["start"] + seconds}, attacks)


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
        """Write an Ethernet pcap file, and return the number of packets, before any are cut into fragments.

        Without `snaplen`, each packet is cut where its filler begins: headers and first payloads stay whole.
        """
        with Path(path).open("wb") as file:
            return self.write_to(file, snaplen)

    def write_to(self, file: BinaryIO, snaplen: int | None = None) -> int:
        conversations = join([scene.conversations for scene in self.scenes])
        return write_pcap(file, conversations, int(EPOCH.timestamp()), snaplen)

    def flows(self) -> "pl.DataFrame":
        """The flow file that metering the capture would give, in order of `end`, without making its packets."""
        from .flows import flow_table

        return flow_table([scene.conversations for scene in self.scenes], int(EPOCH.timestamp()))

    def write_flows(self, path: str | Path) -> int:
        """Write `flows` as Parquet, CSV or JSON Lines, as the name says, and return the number of flows."""
        from redshank.respond.flow_files import table_writer

        flows = self.flows()
        with table_writer(Path(path), flows.schema) as append:
            append(flows)
        return len(flows)
