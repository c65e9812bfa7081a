"""A run whose batches come from a feed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from redshank.detect.sharing import WHOLE
from redshank.pipeline.run import Bins, Run
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings
from redshank.schema.tables import Batch
from redshank.sources.inputs import STANDARD_INPUT
from redshank.sources.live import Feed, Position
from redshank.sources.reading import Reading


class Source(NamedTuple):
    kind: Literal["interface", "listen", "follow", "pipe", "broker"]
    place: str = ""
    capture_filter: str | None = None

    @property
    def is_socket(self) -> bool:
        return self.kind in ("interface", "listen")

    def __str__(self) -> str:
        place = Path(self.place).absolute() if self.kind == "follow" else self.place
        return {"interface": f"interface {place}", "listen": f"NetFlow on {place}", "pipe": "standard input"}.get(
            self.kind, str(place)
        )


class LiveRun(Run):
    """Ask for `batches`, which says what is `wanted`; then `open` the feed; and only then take them."""

    wanted: Reading
    feed: Feed
    share = WHOLE  # of the detectors' work

    def __init__(self, source: Source, settings: Settings, host: str | None = None) -> None:
        super().__init__([STANDARD_INPUT], settings, host=host)
        self.source, self.inputs = source, []  # nothing can be read twice

    def batches(self, details: bool = False, packets: bool = False, bins: Bins = None) -> Iterator[Batch]:
        if bins and self.source.kind in ("listen", "follow"):
            raise UsageError("this model's features are counted from packets, so it needs --interface or a pipe")
        self.wanted = self.reading(details, False, packets, bins)
        return self._from_feed()

    def open(self, position: Position | None = None) -> None:
        kind, place, capture_filter = self.source
        if kind == "interface":
            from redshank.sources.live.interface.feed import InterfaceFeed

            self.feed = InterfaceFeed(place, capture_filter, self.wanted, self.stop)
        elif kind == "listen":
            from redshank.sources.live.listening.feed import NetflowFeed

            self.feed = NetflowFeed(place, self.wanted, self.stop)
        elif kind == "follow":
            from redshank.sources.live.following.feed import FollowFeed

            self.feed = FollowFeed(place, self.wanted, self.stop, position)
        else:
            from redshank.sources.live.pipe import PipeFeed

            self.feed = PipeFeed(self.wanted, self.stop)

    def _from_feed(self) -> Iterator[Batch]:
        yield from self.accounted(self.feed.batches(), self.wanted)
