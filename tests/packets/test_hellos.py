import random

import pytest

from tests.support.conversations import Conversation
from tests.support.flows import rows
from tests.support.headers import UDP
from tests.support.messages import client_hello, sized
from tests.support.quic import crypto_frame, initial

NAME = "www.example.org"


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def test_a_hello_cut_at_any_point(capture):
    hello, packets = client_hello(NAME, padding=20), []
    for cut in range(1, len(hello)):
        packets += Conversation(client_port=40000 + cut).dialogue([("up", hello[:cut]), ("up", hello[cut:])], cut)
    assert rows(capture(packets), "service", "server_name") == [("tls", NAME)] * (len(hello) - 1)


@pytest.mark.parametrize("segment", [1, 7, 5000])
@pytest.mark.parametrize("record", [1, 50, 5000])
def test_tiny_segments_and_records(capture, segment, record):
    stream = b"".join(b"\x16\x03\x01" + sized(each) for each in pieces(client_hello(NAME, 300)[5:], record))
    path = capture(Conversation().dialogue([("up", each) for each in pieces(stream, segment)]))
    assert rows(path, "server_name") == [(NAME,)]


def test_segments_out_of_order_and_sent_again(capture):
    packets = Conversation().dialogue([("up", each) for each in pieces(client_hello(NAME, 300), 100)])
    path = capture([*packets[:4], *packets[:2:-1]])
    assert rows(path, "server_name") == [(NAME,)]


def test_unfinished_hellos_give_way_to_newer_ones(capture):
    hello, talks = client_hello(NAME), [Conversation(client_port=30000 + each) for each in range(3000)]
    packets = [talk.up(0, "PA", hello[:50], 1) for talk in talks]
    packets += [talk.up(1, "PA", hello[50:], 51) for talk in talks]
    assert [name for (name,) in rows(capture(packets), "server_name")] == [None] * 1976 + [NAME] * 1024


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_crypto_frames_scattered_over_initials(capture, version, width):
    hello, talk = client_hello(NAME, 200)[5:], Conversation(server_port=443, proto=UDP)
    frames = [crypto_frame(hello, at, at + 11) + b"\0\1" for at in range(0, len(hello), 11)]
    random.Random(width).shuffle(frames)
    first, second, third = (b"".join(frames[each::3]) for each in range(3))
    acknowledged = b"\x02\x05\x00\x01\x00\x01\x01" + third
    packets = [
        talk.up(0, payload=initial(first, version, 0, width) + initial(second, version, 1, width)),
        talk.up(1, payload=initial(acknowledged, version, 200, width, named=b"the server's")),
    ]
    assert rows(capture(packets), "service", "server_name") == [("quic", NAME)]
