"""A TPACKET_V3 ring: blocks of packets that the kernel fills and we give back. Its kernel has a cache of its own."""

import mmap
import socket
import struct

import numpy as np

from redshank.native.jit import Array
from redshank.packets.capture import Frames
from redshank.packets.records import FRAME
from redshank.schema.errors import FileError
from redshank.sources.live.interface.ring.walking import LINK_COOKED, LOOPBACK_HARDWARE, copy_blocks

__all__ = ["LINK_COOKED", "LOOPBACK_HARDWARE", "RETIRE_SECONDS", "SOL_PACKET", "Ring"]

SOL_PACKET = 263
RETIRE_SECONDS = 0.2  # after which a block is handed over though it is not full
_RX_RING, _VERSION, _TPACKET_V3 = 5, 10, 2
_BLOCK, _BLOCKS, _BLOCKS_AT_ONCE, _FRAME = 1 << 20, 64, 8, 1 << 11
_STATUS, _PACKETS, _LENGTH = 2, 3, 5  # words of a block's header


class Ring:
    def __init__(self, tap: socket.socket, link: int, name: str) -> None:
        request = _BLOCK, _BLOCKS, _FRAME, _BLOCK * _BLOCKS // _FRAME, round(1000 * RETIRE_SECONDS), 0, 0
        try:
            tap.setsockopt(SOL_PACKET, _VERSION, _TPACKET_V3)
            tap.setsockopt(SOL_PACKET, _RX_RING, struct.pack("7I", *request))
            self._mapping = mmap.mmap(tap.fileno(), _BLOCK * _BLOCKS)
        except OSError as error:
            raise FileError(name, f"the kernel gives no capture buffer ({error.strerror})") from None
        self._blocks = np.frombuffer(self._mapping, np.uint8).reshape(_BLOCKS, _BLOCK)
        self._words = self._blocks.view(np.uint32)
        self._link, self._next = link, 0
        self._copy(np.zeros(0, np.int64))  # loads the kernel before packets wait on it

    def is_ready(self) -> bool:
        return bool(self._words[self._next, _STATUS] & 1)

    def take(self) -> Frames:
        """A copy of the blocks that are ready, so that the kernel has them back at once."""
        ready: list[int] = []
        while len(ready) < _BLOCKS_AT_ONCE and self.is_ready():
            ready.append(self._next)
            self._next = (self._next + 1) % _BLOCKS
        taken = self._copy(np.array(ready, np.int64))
        self._words[ready, _STATUS] = 0
        return taken

    def close(self) -> None:
        del self._blocks, self._words
        self._mapping.close()

    def _copy(self, blocks: Array) -> Frames:
        data = np.empty(int(self._words[blocks, _LENGTH].sum()), np.uint8)  # headers are longer than what we add
        frames = np.zeros(int(self._words[blocks, _PACKETS].sum()), FRAME)
        count, size = copy_blocks(self._blocks, blocks, self._link, data, frames)
        data.flags.writeable = False  # as the decoder was compiled for
        return Frames(data[:size], frames[:count])
