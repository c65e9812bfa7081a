"""Links, tunnels, fragments, applications' messages and the meters.

An input is a list of packets, parted by a mark. The first byte of each says how it is wrapped, so that mutations need
not keep lengths or encryption right, and the second how long after the one before it comes.
"""

from collections.abc import Iterator
from itertools import accumulate, islice

import numpy as np

from fuzz.samples import reference_files
from redshank.packets.capture import Capture, Frames
from redshank.packets.decoder import decode
from redshank.packets.meter import Meter
from redshank.packets.records import FRAME
from redshank.schema.ledger import Account, Ledger
from redshank.schema.protocols import SECOND
from redshank.schema.settings import MeterSettings
from redshank.sources.bins import BinMeter
from redshank.sources.payloads import PayloadViewer
from redshank.sources.pcap_records import packets_in
from redshank.sources.windows import StreamWindow
from tests.support.captures import START
from tests.support.claims import lease
from tests.support.conversations import Conversation
from tests.support.dialogues import LOGINS
from tests.support.headers import GRE, ICMP, TCP, UDP, arp, ethernet, icmp, ip, tcp, udp
from tests.support.messages import client_hello, dns_query, dns_reply, http_request, sized
from tests.support.quic import crypto_frame, initial

LARGEST = 2048
_MARK = b"\xfe\xed\xfa\xce"
_LINKS = (1, 0, 9, 50, 51, 101, 104, 105, 108, 113, 127, 192, 228, 229, 239, 276)
_TCP_UP, _TCP_DOWN, _UDP_UP, _UDP_DOWN, _QUIC = range(len(_LINKS), _WRAPPINGS := len(_LINKS) + 5)
_GAPS = (10_000, 0, 3 * SECOND, 20 * SECOND, 100 * SECOND, 2000 * SECOND, -100 * SECOND, 200_000 * SECOND)
_MOST_PACKETS, _LONGEST_QUIC = 40, 160
_SETTINGS = MeterSettings(max_flows=16)


def check(content: bytes) -> None:
    account, ledger, viewer, metered = Account("packets"), Ledger(), PayloadViewer(), 0
    frames = _frames([part.ljust(2, b"\0") for part in content.split(_MARK)[:_MOST_PACKETS]])
    account.read = len(frames.frames)
    decoded = list(decode([frames], [account], _SETTINGS))
    for batch in Meter(_SETTINGS, ledger, True, 4096).run(decoded):
        if (flows := batch.get("flows")) is not None:
            metered += flows["src_packets"].sum() + flows["dst_packets"].sum()
            assert (flows["start"] <= flows["end"]).all()
    assert metered == sum(len(batch.packets) for batch in decoded)
    assert metered <= account.used <= account.read  # fragments of a tunnel are used, but count as one packet
    if len(content) % 8 == 0:  # these are slow, and parse nothing
        viewer.view(decoded[0])
        list(BinMeter(_SETTINGS.max_flows, ledger).run(decoded))


def _frames(parts: list[bytes]) -> Frames:
    """All the packets over and over, with the last one byte shorter each time: an error by one has nowhere to hide."""
    links, packets = zip(*_wrapped(parts), strict=True)
    sizes = [len(packet) for packet in packets]
    frames = np.zeros((sizes[-1] + 1, len(packets)), FRAME)
    frames["link"], frames["at"] = links, [0, *accumulate(sizes[:-1])]
    frames["captured"] = frames["length"] = sizes
    frames["captured"][:, -1] = np.arange(sizes[-1], -1, -1)
    times = np.cumsum([_GAPS[part[1] % len(_GAPS)] for part in parts])
    frames["time"] = START * SECOND + times + 400 * SECOND * np.arange(len(frames))[:, None]  # each round a new flow
    return Frames(np.frombuffer(b"".join(packets), np.uint8), frames.ravel())


def _wrapped(parts: list[bytes]) -> Iterator[tuple[int, bytes]]:
    stream, datagrams, sent = Conversation(), Conversation(server_port=53, proto=UDP), [0, 0]
    for part in parts:
        wrapping, body = part[0] % _WRAPPINGS, part[2:]
        if wrapping < len(_LINKS):
            yield _LINKS[wrapping], body
        elif wrapping in (_TCP_UP, _TCP_DOWN):
            is_down = wrapping == _TCP_DOWN
            yield 1, (stream.down if is_down else stream.up)(0, "PA", body, sent[is_down])[1]
            sent[is_down] += len(body)
        else:
            body = initial(body[:_LONGEST_QUIC].ljust(4, b"\0")) if wrapping == _QUIC else body
            yield 1, (datagrams.down if wrapping == _UDP_DOWN else datagrams.up)(0, payload=body)[1]


def seeds() -> Iterator[bytes]:
    for packets in (*_messages(), *([(0, frame) for frame in frames] for frames in _tunnels()), *_reference_packets()):
        for end in range(1, len(packets) + 1):
            if len(seed := _MARK.join(bytes([wrapping, 0]) + body for wrapping, body in packets[:end])) <= LARGEST:
                yield seed


def _messages() -> Iterator[list[tuple[int, bytes]]]:
    hello, query, reply = client_hello("a.example"), dns_query("a.example"), dns_reply("a.example", answer="192.0.2.1")
    for parts in LOGINS.values():
        yield [(_TCP_UP if way == "up" else _TCP_DOWN, payload) for part in parts for way, payload in part]
    yield [(_UDP_UP, query), (_UDP_DOWN, reply), (_UDP_DOWN, dns_reply("b", kind=28, answer="::1"))]
    yield [(_TCP_UP, sized(query) * 2), (_TCP_DOWN, sized(reply) * 2)]
    yield [(_TCP_UP, hello[at : at + 20]) for at in range(0, len(hello), 20)]
    yield [
        (_QUIC, b"\x03\0\0\1\0\0\0\0\0\0" + crypto_frame(hello[5:], 30, 99)),
        (_QUIC, crypto_frame(hello[5:], 0, 30)),
    ]
    for request in (hello, http_request("a.example"), b"GET http://a:b@[::1]:80/ HTTP/1.1\r\n"):
        yield [(_TCP_UP, request)]


def _tunnels() -> Iterator[list[bytes]]:
    segment = tcp(1, 2, "S", bytes(28))
    for ends in (("10.0.0.1", "10.0.0.2"), ("::1", "::2")):
        inner = [ip(*ends, TCP, segment[at : at + 16], 7, at, at < 32) for at in (16, 0, 32)]
        yield [ethernet(packet, vlans=[1]) for packet in inner]
        yield [ethernet(ip(*ends, GRE, b"\0\0\x65\x58" + ethernet(packet), more=True)) for packet in inner]
        yield [ethernet(ip(*ends, UDP, udp(9, 4789, b"\x08" + bytes(7) + ethernet(packet)))) for packet in inner]
    yield [ethernet(ip("10.0.0.1", "10.0.0.2", ICMP, icmp(8))), arp("10.0.0.1", "10.0.0.2", reply=True)]
    yield [frame for _, frame in lease(0, "02:00:00:00:00:01", "10.0.0.1", "name")]


def _reference_packets() -> Iterator[list[tuple[int, bytes]]]:
    for content in reference_files("*/*.pcap"):
        packets = (each for batch in Capture(StreamWindow([content]), Account("")) for each in packets_in(batch))
        yield [(_LINKS.index(link), frame[:400]) for _, link, _, frame in islice(packets, 4) if link in _LINKS]
