import struct

import pytest

from tests.support.captures import block, pcap, pcapng
from tests.support.conversations import Conversation
from tests.support.flows import meter

PACKETS = Conversation().exchange()


@pytest.mark.parametrize(
    "content",
    [
        pcap(PACKETS, order=">"),
        pcapng(PACKETS),
        pcapng(PACKETS[:4], order=">") + pcapng([(time, frame[14:]) for time, frame in PACKETS[4:]], link=101),
        pcapng([], link=999) + block(0xBAD, b"unknown") + pcapng(PACKETS),
    ],
    ids=["big-endian", "pcapng", "sections that differ", "unused link type and unknown block"],
)
def test_every_container_gives_the_same_flows(capture, content):
    assert meter(capture(content, "misnamed.txt"))[0].equals(meter(capture(PACKETS))[0])


@pytest.mark.parametrize("container", [pcap, pcapng])
def test_a_capture_cut_anywhere_in_a_packet_is_read_up_to_it(capture, container):
    whole, before = container(PACKETS), len(container(PACKETS[:-1]))
    for size in range(before + 1, len(whole), 7):
        flows, ledger = meter(capture(whole[:size]))
        assert flows["src_packets"][0] + flows["dst_packets"][0] == 8
        assert ledger.accounts[0].warnings == ["the capture is cut off after packet 8; read up to there"]


@pytest.mark.parametrize(
    "content",
    [
        pcap(PACKETS) + b"\xff" * 100,
        pcapng(PACKETS) + struct.pack("<3I", 6, 0, 0),
        pcapng(PACKETS) + block(6, struct.pack("<5I", 7, 0, 0, 0, 0)),
        pcapng(PACKETS) + block(6, struct.pack("<5I", 0, 0, 0, 999, 999)),
    ],
    ids=["huge record", "empty block", "unknown interface", "packet beyond its block"],
)
def test_a_damaged_capture_is_read_up_to_the_damage(capture, content):
    flows, ledger = meter(capture(content))
    assert flows["state"].to_list() == ["SF"]
    assert ledger.accounts[0].warnings == ["the capture is damaged after packet 9; read up to there"]
