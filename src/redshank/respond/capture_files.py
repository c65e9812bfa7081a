"""Writing packets as pcap, or as pcapng, which can hold several link types."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from redshank.packets.capture import Frames
from redshank.packets.framing import INTERFACE_BLOCK, SECTION_BLOCK
from redshank.schema.files import replacing
from redshank.sources.pcap_records import SNAP_LENGTH, packets_in, pcap_header, pcap_records

_PACKET_BLOCK = 6


def write_capture(batches: Iterable[Frames], links: Sequence[int], path: Path) -> None:
    """`links` holds the link type of every packet."""
    encode = _pcapng if len(links) > 1 or path.suffix.lower() == ".pcapng" else _pcap
    with replacing(path) as stream:
        stream.writelines(encode(batches, links))


def _pcap(batches: Iterable[Frames], links: Sequence[int]) -> Iterator[bytes]:
    yield pcap_header(links[0])
    yield from chain.from_iterable(map(pcap_records, batches))


def _pcapng(batches: Iterable[Frames], links: Sequence[int]) -> Iterator[bytes]:
    yield _block(SECTION_BLOCK, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    yield from (_block(INTERFACE_BLOCK, struct.pack("<HHI", link, 0, SNAP_LENGTH)) for link in links)
    for time, link, length, packet in chain.from_iterable(map(packets_in, batches)):
        header = struct.pack("<5I", links.index(link), *divmod(time, 1 << 32), len(packet), length)
        yield _block(_PACKET_BLOCK, header + packet)


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size
