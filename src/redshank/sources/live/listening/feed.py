"""A UDP socket as a feed."""

import select
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from threading import Event

import numpy as np
import polars as pl

from redshank.native.jit import Array, Bytes
from redshank.schema.errors import FileError, UsageError
from redshank.schema.ledger import Account
from redshank.schema.places import Place
from redshank.schema.tables import Batch
from redshank.sources.joining import BLOCK_ROWS, Joiner
from redshank.sources.live import Counts
from redshank.sources.live.listening.receiving import receive
from redshank.sources.live.waiting import promptly
from redshank.sources.netflow.collector import Collector, Exporters
from redshank.sources.netflow.framing import DATAGRAM
from redshank.sources.netflow.reader import flow_batch, one_way
from redshank.sources.reading import Reading

_SOCKET_BUFFER, _BATCH_BYTES, _BATCH_DATAGRAMS, _BATCHES_AHEAD = 1 << 25, 1 << 22, 1 << 14, 64
_GATHER_MILLISECONDS = 200
_JOIN_SECONDS = 30  # joining sorts all that waits, so it is not done for every batch
_FORCE_BUFFER, _MEMORY_INFO = 33, 55
_DROPPED = "datagrams dropped by the kernel, as they came faster than they were read"


class NetflowFeed:
    def __init__(self, address: str, reading: Reading, stop: Event) -> None:
        self.name, self._reading, self._stop = address, reading, stop
        self._socket = _bound_socket(address)
        self.port: int = self._socket.getsockname()[1]
        self._account = Account(address, "NetFlow or IPFIX")
        self._collector = Collector(Exporters(), self._account, reading.ledger)
        self._joiner = Joiner(reading.settings.meter)
        self._pending: list[pl.DataFrame] = []
        self._datagrams = self._dropped = 0
        reading.ledger.accounts.append(self._account)
        self._receive(-1)  # loads the kernel before datagrams wait on it

    def batches(self) -> Iterator[Batch]:
        heard = joined = time.monotonic()
        for received in promptly(self._received(), self._stop, _BATCHES_AHEAD):
            now = time.monotonic()
            if received and (frames := [one_way(each) for each in self._collector.records(*received) if len(each)]):
                self._pending += frames
                heard = now
            if now - heard >= self._reading.settings.meter.tcp_idle_seconds:
                yield self._join(is_last=True)  # nothing that came now would be joined to what waits
            elif now - joined >= _JOIN_SECONDS or sum(map(len, self._pending)) >= BLOCK_ROWS:
                joined = now
                yield self._join(is_last=False)
            else:
                yield {}
        yield self._join(is_last=True)

    def interim(self) -> Batch:
        return flow_batch(replace(self._joiner).add(self._pending, is_last=True), self._reading)

    def position(self) -> None:
        return None

    def counts(self) -> Counts:
        return Counts(self._datagrams, self._account.used, self._dropped)

    def _join(self, is_last: bool) -> Batch:
        pending, self._pending = self._pending, []
        return flow_batch(self._joiner.add(pending, is_last), self._reading)

    def _received(self) -> Iterator[tuple[Bytes, Array]]:
        with self._socket:
            is_last = False
            while not is_last:
                is_last = self._stop.is_set()
                if select.select([self._socket], [], [], 0 if is_last else _GATHER_MILLISECONDS / 1000)[0]:
                    yield self._receive(_GATHER_MILLISECONDS)

    def _receive(self, milliseconds: int) -> tuple[Bytes, Array]:
        data, datagrams = np.empty(_BATCH_BYTES, np.uint8), np.empty(_BATCH_DATAGRAMS, DATAGRAM)
        sender = np.zeros(128, np.uint8), np.zeros(1, np.uint32)
        count = receive(self._socket.fileno(), milliseconds, data, datagrams, *sender)
        self._datagrams += count
        if dropped := _drops(self._socket):
            self._dropped = self._reading.ledger.losses[_DROPPED] = dropped
        data.flags.writeable = False  # as the collector was compiled for
        return data, datagrams[:count]


def _bound_socket(address: str) -> socket.socket:
    if not (place := Place.parse(address)):
        raise UsageError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:2055, 0.0.0.0:2055 or [::]:4739")
    listener = None
    try:
        family, kind, _, _, found = socket.getaddrinfo(*place, type=socket.SOCK_DGRAM)[0]
        listener = socket.socket(family, kind)
        listener.bind(found)
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        raise FileError(address, f"cannot listen there ({getattr(error, 'strerror', error)})") from None
    listener.setblocking(False)
    for option in (socket.SO_RCVBUF, _FORCE_BUFFER):  # only root may pass the system's limit
        with suppress(OSError):
            listener.setsockopt(socket.SOL_SOCKET, option, _SOCKET_BUFFER)
    return listener


def _drops(listener: socket.socket) -> int:
    """Only Linux tells."""
    facts = listener.getsockopt(socket.SOL_SOCKET, _MEMORY_INFO, 36) if sys.platform == "linux" else bytes(36)
    return int(struct.unpack("9I", facts)[8])
