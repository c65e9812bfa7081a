"""Reads the file and section headers of pcap and pcapng, and drives the framing kernels."""

import struct
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from redshank.native.jit import Array, Bytes
from redshank.packets import framing
from redshank.packets.records import FRAME
from redshank.schema.ledger import Account

BATCH_PACKETS = 1 << 14
_MOST_INTERFACES = 4096
_PCAPNG_MAGIC = b"\n\r\r\n"
_BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
_PCAP_FORMS = {
    struct.pack(f"{order}I", magic): (order, ticks_per_second, header_size)
    for order in "<>"
    for magic, ticks_per_second, header_size in (
        (0xA1B2C3D4, 10**6, 16),
        (0xA1B23C4D, 10**9, 16),
        (0xA1B2CD34, 10**6, 24),
    )
}
_TIME_RESOLUTION, _TIME_OFFSET = 9, 14


class Frames(NamedTuple):
    """Packets, and the buffer that holds them."""

    data: Bytes
    frames: Array


class Window(Protocol):
    """A view that moves forward over the bytes of an input."""

    data: Bytes

    def slide(self, consumed: int) -> bool:
        """Drop this many bytes from the front and add more at the back. False if there were no more."""


class _DamageError(Exception):
    pass


def capture_format(head: bytes) -> str | None:
    if head[:4] == _PCAPNG_MAGIC and head[8:12] in _BYTE_ORDERS:
        return "pcapng"
    return "pcap" if head[:4] in _PCAP_FORMS else None


class Capture:
    """The packets of one capture, in file order, up to the end or the first damage."""

    def __init__(self, window: Window, account: Account, origin: int = 0, batch_size: int = BATCH_PACKETS) -> None:
        self._window, self._account, self._batch_size = window, account, batch_size
        self._at = 0
        self._order = "<"
        self._interfaces = np.zeros(0, framing.INTERFACE)
        self._framer = np.zeros(1, framing.FRAMER)[0]
        self._framer["origin"] = origin

    def __iter__(self) -> Iterator[Frames]:
        account = self._account
        try:
            yield from self._batches()
        except _DamageError as damage:
            where = f"after packet {account.read:,}; read up to there" if account.read else "before its first packet"
            account.warn(f"the capture is {damage} {where}")
        finally:
            if untimed := int(self._framer["untimed"]):
                account.remarks["without a valid time, so given that of the packet before"] = untimed

    def _batches(self) -> Iterator[Frames]:
        is_pcapng = self._peek(4) == _PCAPNG_MAGIC
        if not is_pcapng:
            self._read_file_header()
        find_frames = framing.frame_pcapng if is_pcapng else framing.frame_pcap
        while True:
            data, frames = self._window.data, np.empty(self._batch_size, FRAME)
            count, self._at, status = find_frames(data, self._at, self._framer, self._interfaces, frames)
            if count:
                self._account.read += count
                yield Frames(data, frames[:count])
            if status == framing.DAMAGED:
                raise _DamageError("damaged")
            if status == framing.DESCRIPTION:
                self._read_description()
            elif status == framing.NEEDS_BYTES and not self._slide():
                if len(self._window.data):
                    raise _DamageError("cut off")
                return

    def _slide(self) -> bool:
        consumed, self._at = self._at, 0
        return self._window.slide(consumed)

    def _peek(self, size: int) -> bytes:
        while self._at + size > len(self._window.data):
            if not self._slide():
                raise _DamageError("cut off")
        return self._window.data[self._at : self._at + size].tobytes()

    def _read_file_header(self) -> None:
        header = self._peek(24)
        order, ticks_per_second, self._framer["header_size"] = _PCAP_FORMS[header[:4]]
        self._framer["big_endian"] = order == ">"
        link = struct.unpack_from(f"{order}I", header, 20)[0] & 0xFFFF  # the high bits describe checksums
        self._interfaces = np.array([(link, 0, ticks_per_second, 0)], framing.INTERFACE)
        self._at += len(header)

    def _read_description(self) -> None:
        head = self._peek(12)
        starts_section = head[:4] == _PCAPNG_MAGIC
        if starts_section:
            if head[8:] not in _BYTE_ORDERS:
                raise _DamageError("damaged")
            self._order = _BYTE_ORDERS[head[8:]]
            self._framer["big_endian"] = self._order == ">"
            self._framer["section"] += self._account.read > 0
            self._interfaces = self._interfaces[:0]
        (size,) = struct.unpack_from(f"{self._order}I", head, 4)
        if not 20 <= size <= framing.LARGEST_BLOCK or size % 4 or len(self._interfaces) >= _MOST_INTERFACES:
            raise _DamageError("damaged")
        block = self._peek(size)
        if not starts_section:
            self._interfaces = np.append(self._interfaces, _interface(block, self._order))
        self._at += size


def _interface(block: bytes, order: str) -> Array:
    link, _, snap_length = struct.unpack_from(f"{order}HHI", block, 8)
    ticks_per_second, offset, at = 10**6, 0, 16
    while at + 8 <= len(block):
        code, size = struct.unpack_from(f"{order}HH", block, at)
        value = block[at + 4 : at + 4 + size]
        if code == _TIME_RESOLUTION and len(value) == 1:
            ticks_per_second = min((2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F), 1 << 63)
        elif code == _TIME_OFFSET and len(value) == 8:
            (offset,) = struct.unpack(f"{order}q", value)
        at += 4 + size + -size % 4
    return np.array([(link, snap_length, ticks_per_second, offset)], framing.INTERFACE)
