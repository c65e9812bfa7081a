"""Packets as the bytes of a pcap stream."""

import struct
from collections.abc import Iterator

from redshank.packets.capture import Frames
from redshank.schema.protocols import SECOND

SNAP_LENGTH = 1 << 18


def packets_in(batch: Frames) -> Iterator[tuple[int, int, int, bytes]]:
    """The time, link type, length on the wire and captured bytes of each."""
    view = batch.data.data
    for time, link, length, at, captured in batch.frames[["time", "link", "length", "at", "captured"]].tolist():
        yield time, link, length, bytes(view[at : at + captured])


def pcap_header(link: int) -> bytes:
    return struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_LENGTH, link)


def pcap_records(batch: Frames) -> Iterator[bytes]:
    for time, _, length, packet in packets_in(batch):
        yield struct.pack("<4I", time // SECOND & 0xFFFFFFFF, time % SECOND, len(packet), length) + packet
