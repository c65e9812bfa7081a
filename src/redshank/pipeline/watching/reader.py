"""Takes batches from the feed on a thread of its own, so that a look keeps no packet waiting."""

import time
from collections.abc import Iterator
from threading import Event, Thread
from typing import NamedTuple

from redshank.pipeline.watching.backlog import Backlog, filled, rows_in
from redshank.schema.tables import Batch
from redshank.sources.live import Feed, Position
from redshank.sources.live.pipe import PipeFeed


class Rows(NamedTuple):
    batch: Batch
    may_be_cut: bool  # by the end of a pipe, so that a longer one would give other rows in their place


class Mark(NamedTuple):
    """Where the feed stood after all the rows before this."""

    interim: Batch
    position: Position | None
    time: float  # monotonic
    is_last: bool = False
    error: Exception | None = None  # that ended the input


class Reader:
    def __init__(self, feed: Feed, batches: Iterator[Batch]) -> None:
        self._feed, self._batches, self._wants_mark = feed, batches, Event()
        self._pipe = feed if isinstance(feed, PipeFeed) else None
        self.backlog: Backlog[Rows | Mark] = Backlog()
        Thread(target=self._read, name="reader", daemon=True).start()

    @property
    def beginning(self) -> bytes:
        return self._pipe.beginning if self._pipe else b""

    def ask_for_mark(self) -> None:
        self._wants_mark.set()

    def _read(self) -> None:
        try:
            for batch in self._batches:
                if batch := filled(batch):
                    self.backlog.put(Rows(batch, bool(self._pipe and self._pipe.has_ended)), rows_in(batch))
                if self._wants_mark.is_set():
                    self._wants_mark.clear()
                    self.backlog.put(self._mark())
            self.backlog.put(self._mark()._replace(is_last=True))
        except Exception as error:
            self.backlog.put(Mark({}, None, time.monotonic(), is_last=True, error=error))

    def _mark(self) -> Mark:
        return Mark(filled(self._feed.interim()), self._feed.position(), time.monotonic())
