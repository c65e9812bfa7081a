"""Files as a feed, so that a sensor has one kind of input."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from threading import Event

from redshank.pipeline.watching.live_run import LiveRun, Source
from redshank.schema.settings import Settings
from redshank.schema.tables import Batch
from redshank.schema.wording import counted
from redshank.sources.formats import read_inputs
from redshank.sources.inputs import Location, find_inputs
from redshank.sources.live import Counts, Position
from redshank.sources.reading import Reading


class FileFeed:
    def __init__(self, locations: Sequence[Location], stop: Event) -> None:
        self._inputs = find_inputs(locations, stop)
        self.name = self._inputs[0].account.name if len(self._inputs) == 1 else counted(len(self._inputs), "file")
        known_by = b"".join(b"%d %b" % (each.account.size or 0, each.head[:4096]) for each in self._inputs)
        self.beginning = sha256(known_by).digest()

    def open(self, reading: Reading) -> None:
        self._batches = read_inputs(self._inputs, reading)

    def batches(self) -> Iterator[Batch]:
        return self._batches

    def interim(self) -> Batch:
        return {}

    def position(self) -> None:
        return None

    def counts(self) -> Counts:
        packets = sum(each.account.read for each in self._inputs if each.account.unit == "packets")
        return Counts(packets, sum(each.account.read for each in self._inputs) - packets)


class FileRun(LiveRun):
    feed: FileFeed

    def __init__(self, locations: Sequence[Location], settings: Settings, host: str | None = None) -> None:
        super().__init__(Source("pipe"), settings, host)
        self.feed = FileFeed(locations, self.stop)

    def open(self, position: Position | None = None) -> None:
        self.feed.open(self.wanted)
