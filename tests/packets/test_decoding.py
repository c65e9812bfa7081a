import pytest

from tests.support.flows import meter, rows
from tests.support.headers import TCP, UDP, ethernet, ip, tcp, udp

GOOD = ip("10.0.0.1", "10.0.0.2", TCP, tcp(40000, 80, "S"))


def changed(at, new):
    return ethernet(GOOD[:at] + new + GOOD[at + len(new) :], 0x0800)


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (b"", "malformed: shorter than its headers"),
        (ethernet(GOOD[:12]), "malformed: shorter than its headers"),
        (changed(0, b"\x75"), "malformed: wrong IP version"),
        (changed(0, b"\x42"), "malformed: impossible IP length"),
        (changed(2, b"\0\x08"), "malformed: impossible IP length"),
        (changed(32, b"\x20"), "malformed: impossible TCP header length"),
        (changed(32, b"\xf0"), "malformed: impossible TCP header length"),
        (ethernet(GOOD, vlans=range(40)), "malformed: too many nested headers"),
        (ethernet(bytes(46), 0x88CC), "not needed: neither IP nor ARP"),
    ],
)
def test_a_bad_packet_is_counted_by_reason_and_the_rest_is_read(capture, frame, reason):
    flows, ledger = meter(capture([(0, frame), (1, ethernet(GOOD))]))
    assert ledger.accounts[0].skipped == {reason: 1}
    assert flows["src_packets"].to_list() == [1]


def test_a_short_snap_length_is_no_malformation(capture):
    datagram = ethernet(ip("10.0.0.1", "10.0.0.2", UDP, udp(40000, 9999, bytes(1000))))
    flows, ledger = meter(capture([(0, ethernet(GOOD)), (1, datagram)], snaplen=42))
    assert ledger.accounts[0].skipped == {"headers cut by the snap length": 1}
    assert flows.select("src_bytes", "src_payload_bytes").rows() == [(1028, 1000)]


def test_an_ip_length_beyond_the_frame_is_remarked_on(capture):
    _, ledger = meter(capture([(0, changed(2, b"\x05\0"))]))
    assert ledger.accounts[0].remarks == {"malformed: IP length beyond the end of the frame": 1}


def test_ipv6_extension_headers_are_skipped(capture):
    hop_by_hop, authentication = b"\x33\x01" + bytes(14), b"\x06\x04" + bytes(22)
    packet = ip("2001:db8::1", "2001:db8::2", 0, hop_by_hop + authentication + tcp(40000, 80, "S", b"abc"))
    assert rows(capture([(0, ethernet(packet))]), "proto", "dst_port", "src_payload_bytes") == [(TCP, 80, 3)]
