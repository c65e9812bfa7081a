import pytest

from redshank.pipeline.run import Run
from redshank.schema.protocols import ARP
from redshank.schema.settings import Settings
from tests.support.conversations import Conversation
from tests.support.flows import outline, rows
from tests.support.headers import UDP, ethernet, ip, udp

# Flows, then the busiest with its packets and bytes.
CAPTURES = {
    "cisco-hdlc-http": (1, "6 192.168.2.7 4938 > 65.55.116.183 80", 17, 10246),
    "ipv4-228-syslog": (1, "6 192.168.1.1 12345 > 192.168.1.2 514", 10, 608),
    "ipv6-229-mldv2": (5, "58 fe80::f16d:891:6486 143 > ff02::16 0", 1, 192),
    "linux_dlt_sll2": (2, "1 192.0.2.1 8 > 192.0.2.1 0", 2, 168),
    "nflog-http": (1, "6 10.0.2.15 49762 > 93.184.216.34 80", 13, 2266),
    "null-dns": (1, "17 127.0.0.1 57549 > 127.0.0.1 53", 2, 179),
    "ppp-quic": (3, "17 193.167.0.100 42834 > 193.167.100.100 443", 22, 16651),
    "pppoe": (7, "58 fc00:0:2:100::1:1 128 > fc00::1 129", 10, 1000),
    "radiotap": (2, "17 172.17.156.76 61738 > 208.67.220.220 53", 2, 219),
    "raw101-dns": (2, "17 2a02:6bf:8080:165::1:12 55941 > 2620:fe::fe 53", 2, 421),
    "sll-irc-starttls": (1, "6 203.143.168.47 55123 > 185.18.76.170 6667", 20, 3848),
    "snap-tcp": (1, "6 192.168.1.1 12345 > 192.168.1.2 80", 8, 434),
    "wlanmon": (2, "17 172.17.156.76 61738 > 208.67.220.220 53", 2, 219),
}
PACKET = ip("10.0.0.1", "10.0.0.2", UDP, udp(40000, 9999, b"x"))
WIFI = b"\x08\x01" + bytes(22) + b"\xaa\xaa\x03\0\0\0\x08\0"


@pytest.mark.parametrize("name", CAPTURES)
def test_capture_of_each_link_type(data, name):
    assert outline(data / f"formats/link/{name}.pcap") == CAPTURES[name]


@pytest.mark.parametrize("name", ["link/arp-who-has-radiotap", "link/linuxsll-arp", "ip/arp-who-has"])
def test_arp_reaches_the_detectors_but_no_flow_file(data, name):
    path = data / f"formats/{name}.pcap"
    assert {proto for batch in Run([path], Settings()).batches() for proto in batch["flows"]["proto"]} == {ARP}
    assert rows(path, "proto") == []


@pytest.mark.parametrize(
    ("link", "frame"),
    [
        (0, b"\x02\0\0\0" + PACKET),
        (1, ethernet(PACKET) + bytes(17)),
        (1, ethernet(b"\0\x01\x00\x40\0\x02\x01\x40" + PACKET, 0x8847)),
        (9, b"\0\x21" + PACKET),
        (9, b"\x21" + PACKET),
        (50, b"\xff\x03\0\x21" + PACKET),
        (51, b"\x11\0\0\x01\0\x1f\0\x21" + PACKET),
        (192, b"\0\0\x08\0\x69\0\0\0" + WIFI + PACKET),
        (0x24000001, ethernet(PACKET) + bytes(4)),
    ],
    ids=["null", "padding", "mpls", "ppp", "compressed ppp", "ppp in hdlc", "pppoe", "ppi", "checksum bits"],
)
def test_framing_is_not_counted(capture, link, frame):
    assert rows(capture([(0, frame)], link=link), "dst_port", "src_bytes", "src_payload_bytes") == [(9999, 29, 1)]


def test_a_vlan_tag_on_one_direction_only_is_one_flow(capture):
    talk = Conversation()
    path = capture([talk.up(0, "S", vlans=[7]), talk.down(1, "SA"), talk.up(2, "A", vlans=[7])])
    assert rows(path, "src_packets", "dst_packets", "state") == [(2, 1, "S1")]
