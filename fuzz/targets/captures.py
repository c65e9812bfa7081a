"""The framing of pcap and pcapng, and compression. However the bytes arrive, the packets must be the same."""

import gzip
import struct
from collections.abc import Iterable, Iterator
from threading import Event

from fuzz.reading import as_files, one_in, read_input
from fuzz.samples import reference_files
from redshank.packets.capture import Capture, Frames
from redshank.schema.ledger import Account
from redshank.sources.compression import zstd
from redshank.sources.formats import is_capture
from redshank.sources.inputs import Input
from redshank.sources.pcap import read_frames
from redshank.sources.pcap_records import packets_in
from redshank.sources.windows import StreamWindow
from tests.support.captures import block, pcap, pcapng
from tests.support.conversations import Conversation

LARGEST = 2048
_PIECE = 37


def check(content: bytes) -> None:
    with as_files(content) as [path]:
        source = Input(path, Event())
        if not is_capture(source):
            return
        whole, plain = _packets(read_frames([source])), b"".join(source.chunks())
    assert len(whole) == source.account.read
    pieces = (plain[at : at + _PIECE] for at in range(0, len(plain), _PIECE))
    assert _packets(Capture(StreamWindow(pieces, _PIECE), Account(""), batch_size=2)) == whole
    if one_in(20, content):
        read_input(content)


def _packets(batches: Iterable[Frames]) -> list[tuple[int, int, int, bytes]]:
    return [packet for batch in batches for packet in packets_in(batch)]


def seeds() -> Iterator[bytes]:
    packets = Conversation().handshake()
    frame = packets[0][1]
    for order in "<>":
        options = struct.pack(f"{order}HHIHHB3xHHq", 1, 0, 0, 9, 1, 0x8A, 14, 8, 1000)
        rarer = [(1, options), (3, struct.pack(f"{order}I", len(frame)) + frame), (5, bytes(12))]
        rarer.append((2, struct.pack(f"{order}HH4I", 1, 0, 1, 1, len(frame), len(frame)) + frame))
        yield pcap(packets, order=order)
        yield (pcapng(packets, order=order) + b"".join(block(*each, order) for each in rarer)) * 2
    for content in (pcap(packets), pcapng(packets)):
        for compress in (lambda part: gzip.compress(part, mtime=0), zstd.compress):
            yield compress(content[:50]) + compress(content[50:])
    yield from (content[:LARGEST] for content in reference_files("container/*.pcap", "derived/*", "pcapng/*.pcapng"))
