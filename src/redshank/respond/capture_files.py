"""Writing packets as pcap, or as pcapng, which can hold several link types."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from redshank.packets.capture import Frames
from redshank.packets.framing import INTERFACE_BLOCK, SECTION_BLOCK
from redshank.schema.files import replacing
from redshank.schema.protocols import SECOND

_SNAP_LENGTH = 1 << 18
_PACKET_BLOCK = 6


def write_capture(batches: Iterable[Frames], links: Sequence[int], path: Path) -> None:
    """`links` holds the link type of every packet."""
    encode = _pcapng if len(links) > 1 or path.suffix.lower() == ".pcapng" else _pcap
    with replacing(path) as stream:
        stream.writelines(encode(batches, links))


def _packets(batches: Iterable[Frames]) -> Iterator[tuple[int, int, int, bytes]]:
    for data, frames in batches:
        view = data.data
        for time, link, length, at, captured in frames[["time", "link", "length", "at", "captured"]].tolist():
            yield time, link, length, bytes(view[at : at + captured])


def _pcap(batches: Iterable[Frames], links: Sequence[int]) -> Iterator[bytes]:
    yield struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, _SNAP_LENGTH, links[0])
    for time, _, length, packet in _packets(batches):
        yield struct.pack("<4I", time // SECOND & 0xFFFFFFFF, time % SECOND, len(packet), length) + packet


def _pcapng(batches: Iterable[Frames], links: Sequence[int]) -> Iterator[bytes]:
    yield _block(SECTION_BLOCK, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    yield from (_block(INTERFACE_BLOCK, struct.pack("<HHI", link, 0, _SNAP_LENGTH)) for link in links)
    for time, link, length, packet in _packets(batches):
        header = struct.pack("<5I", links.index(link), *divmod(time, 1 << 32), len(packet), length)
        yield _block(_PACKET_BLOCK, header + packet)


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size
