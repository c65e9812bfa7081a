"""An interface as a feed."""

import time
from collections.abc import Iterator
from contextlib import closing
from threading import Event

from redshank.packets.capture import Frames
from redshank.schema.ledger import Account
from redshank.schema.tables import Batch
from redshank.sources.live import Counts
from redshank.sources.live.interface.ring import RETIRE_SECONDS, Ring
from redshank.sources.live.interface.tap import Tap
from redshank.sources.live.metering import LiveMeter, load_kernels
from redshank.sources.reading import Reading

_BATCHES_AHEAD = 16
_DROPPED = "packets dropped by the kernel, as they came faster than they were read"


class InterfaceFeed:
    """Packets are kept from the moment that it is made."""

    def __init__(self, name: str, capture_filter: str | None, reading: Reading, stop: Event) -> None:
        self.name, self._ledger, self._stop = name, reading.ledger, stop
        self._tap = Tap(name, capture_filter)
        self._ring = Ring(self._tap.socket, self._tap.link, name)
        self._account = Account(name, "live capture", "packets")
        self._meter = LiveMeter(self._account, reading)
        self._dropped, self._trouble = 0, self._tap.trouble()
        reading.ledger.accounts.append(self._account)
        load_kernels(reading)
        self._tap.start()

    def batches(self) -> Iterator[Batch]:
        return self._meter.run(self._frames(), self._stop, _BATCHES_AHEAD)

    def interim(self) -> Batch:
        return self._meter.interim()

    def position(self) -> None:
        return None

    def counts(self) -> Counts:
        return Counts(packets=self._account.read, dropped=self._dropped, trouble=self._trouble)

    def set_filter(self, expression: str) -> None:
        if not self._stop.is_set():
            self._tap.set_filter(expression)

    def _frames(self) -> Iterator[Frames]:
        with self._tap.socket, closing(self._ring):
            while not self._stop.is_set():
                self._tap.wait(RETIRE_SECONDS)
                yield from self._take()
                self._trouble = self._tap.trouble()
            self._tap.refuse_more()
            time.sleep(2 * RETIRE_SECONDS)  # for the kernel to hand over the block that it was filling
            while self._ring.is_ready():
                yield from self._take()

    def _take(self) -> Iterator[Frames]:
        if dropped := self._tap.new_drops():
            self._dropped += dropped
            self._ledger.losses[_DROPPED] += dropped
        if self._ring.is_ready() and len((taken := self._ring.take()).frames):
            self._account.read += len(taken.frames)
            yield taken
