from itertools import permutations

import pytest

from redshank.packets.fragments import HELD_PACKETS
from redshank.schema.protocols import OVERLAPPING_FRAGMENTS, OVERSIZED_DATAGRAM, TINY_FRAGMENT
from tests.support.flows import meter, rows
from tests.support.headers import ICMP, TCP, UDP, ethernet, ip, tcp, udp

IPV4, IPV6 = ("10.0.0.1", "10.0.0.2"), ("2001:db8::1", "2001:db8::2")
DATAGRAM = udp(40000, 9999, bytes(range(88)))
THIRDS = [(0, 32), (32, 64), (64, 96)]


def fragments(spans, payload=DATAGRAM, proto=UDP, hosts=IPV4, ident=1):
    return [
        (number / 100, ethernet(ip(*hosts, proto, payload[start:end], ident, start, end < len(payload))))
        for number, (start, end) in enumerate(spans)
    ]


@pytest.mark.parametrize(
    ("name", "flows", "packets", "octets", "portless"),
    [
        ("dns_fragmented", 21, 66, 22246, 0),
        ("fragmented-3", 1, 5, 7500, 0),
        ("ipv6-fragmented-dns", 3, 8, 4508, 1),  # it holds a last fragment without its first
        ("ipv6-http-atomic-frag", 6, 38, 2876, 0),
        ("ipv6-hbh-routing0", 1, 1, 99, 0),
    ],
)
def test_every_fragment_of_a_real_capture_is_counted(data, name, flows, packets, octets, portless):
    found = rows(data / f"formats/ip/{name}.pcap", "src_port", "src_packets", "dst_packets", "src_bytes", "dst_bytes")
    assert len(found) == flows
    assert (sum(sum(row[1:3]) for row in found), sum(sum(row[3:]) for row in found)) == (packets, octets)
    assert sum(row[0] == 0 for row in found) == portless


@pytest.mark.parametrize("hosts", [IPV4, IPV6])
@pytest.mark.parametrize("spans", list(permutations(THIRDS)))
def test_fragments_in_any_order_join_their_flow(capture, hosts, spans):
    path = capture(fragments(spans, hosts=hosts))
    assert rows(path, "dst_port", "src_packets", "src_payload_bytes", "oddities") == [(9999, 3, 88, 0)]


@pytest.mark.parametrize("proto", [UDP, TCP, ICMP])
def test_orphans_are_a_flow_without_ports_from_their_sender(capture, proto):
    path = capture(fragments(THIRDS[1:], proto=proto))
    assert rows(path, "src_ip", "src_port", "dst_port", "src_packets") == [("10.0.0.1", 0, 0, 2)]


def test_more_orphans_than_can_be_held_are_all_counted(capture):
    count = 3 * HELD_PACKETS
    path = capture([packet for ident in range(count) for packet in fragments(THIRDS[1:2], ident=ident)])
    assert rows(path, "src_packets") == [(count,)]


def test_overlaps_are_marked_and_do_not_end_the_datagram_early(capture):
    path = capture(fragments([(0, 32), (64, 96), (16, 48), (48, 64)]))
    assert rows(path, "dst_port", "src_packets", "oddities") == [(9999, 4, OVERLAPPING_FRAGMENTS)]


def test_an_identifier_used_again_is_no_overlap(capture):
    again = [(time + 0.1, frame) for time, frame in fragments([(0, 48), (48, 96)])]
    assert rows(capture(fragments(THIRDS) + again), "src_packets", "oddities") == [(5, 0)]


def test_a_datagram_beyond_64_kb_is_marked(capture):
    path = capture(fragments([(0, 32), (65528, 65600)], DATAGRAM + bytes(65504)))
    assert rows(path, "oddities") == [(OVERSIZED_DATAGRAM,)]


def test_a_tcp_header_in_pieces_still_shows_its_flags(capture):
    path = capture(fragments([(0, 8), (8, 16), (16, 20)], tcp(40000, 22, "S"), TCP))
    assert rows(path, "dst_port", "src_packets", "state", "oddities") == [(22, 3, "S0", TINY_FRAGMENT)]


def test_a_fragment_sent_over_and_over_keeps_its_ports(capture):
    first, second = fragments(THIRDS[:2])
    flows, ledger = meter(capture([first, *((0.01 + copy / 10**4, second[1]) for copy in range(6))]))
    assert flows.select("dst_port", "src_packets").rows() == [(9999, ledger.accounts[0].used)]
