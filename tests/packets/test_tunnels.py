import pytest

from tests.support.flows import outline, rows
from tests.support.headers import GRE, UDP, ethernet, ip, udp

# Flows, then the busiest with its packets and bytes.
CAPTURES = {
    "4in4": (1, "17 10.0.0.1 30000 > 10.0.0.2 13000", 1, 32),
    "4in6": (1, "6 70.55.213.211 31337 > 192.88.99.1 80", 1, 40),
    "6in4": (1, "17 dead::beef 30000 > cafe::babe 13000", 1, 52),
    "6in4tunnel": (10, "58 2001:470:1f17:13f:3e97:eff:fe73:4dec 128 > 2604:a880:1:20::224:b001 129", 46, 4784),
    "Teredo": (17, "6 2001:0:4137:9e50:8000:f12a:b9c8:2815 1286 > 2001:4860:0:2001::68 80", 22, 13470),
    "erspanI": (1, "1 172.16.133.2 8 > 172.217.11.78 0", 10, 840),
    "erspanII-suricata": (1, "1 23.0.0.2 8 > 23.0.0.3 0", 4, 400),
    "erspanII": (1, "1 23.0.0.2 8 > 23.0.0.3 0", 4, 400),
    "erspanIII": (1, "1 192.168.15.47 8 > 1.1.1.1 0", 2, 168),
    "geneve-many-options": (1, "6 10.0.0.226 39088 > 95.217.228.176 80", 10, 1194),
    "geneve": (1, "1 30.0.0.1 8 > 30.0.0.2 0", 6, 504),
    "gre-sample": (7, "6 66.59.111.190 40264 > 172.28.2.3 22", 22, 3783),
    "gre-within-gre": (3, "1 10.10.25.1 8 > 192.168.1.2 0", 624, 62400),
    "gtp1_gn_normal_incl_fragmentation": (1, "6 10.131.47.185 1923 > 79.101.110.141 80", 72, 61718),
    "gtp3_false_gtp": (1, "17 10.131.24.6 2152 > 195.178.38.3 53", 1, 64),
    "gtp6_gtp_0x32": (1, "6 10.222.10.10 44960 > 173.194.69.188 5228", 31, 3366),
    "gtp7_ipv6": (2, "17 fe80::224c:4fff:fe43:414c 1234 > ff02::1:3 5355", 1, 80),
    "gtp_ext_header": (1, "6 10.155.182.202 41511 > 10.155.186.57 6005", 1, 1500),
    "http-vlan-0": (1, "6 141.142.228.5 59856 > 192.150.187.43 80", 14, 5891),
    "icmp_dot1q": (1, "1 192.168.123.2 8 > 192.168.123.1 0", 9, 900),
    "mpls-in-vlan": (3, "6 65.65.65.65 19244 > 65.65.65.65 80", 1, 257),
    "q-in-q": (2, "17 172.19.51.37 47808 > 172.19.51.63 47808", 2, 92),
    "vlan-collisions": (1, "6 141.142.228.5 59856 > 192.150.187.43 80", 42, 17673),
    "vxlan-encapsulated-http": (1, "6 172.16.11.201 40354 > 54.86.237.188 80", 12, 9939),
    "vxlan": (1, "1 10.0.0.1 8 > 10.0.0.2 0", 8, 672),
}
INNER = ip("10.0.0.1", "10.0.0.2", UDP, udp(40000, 9999, bytes(20)))
VXLAN, GENEVE, GTP = b"\x08\0\0\0\0\0\x01\0", b"\0\0\x08\0\0\0\x01\0", b"\x30\xff\0\x30\0\0\0\x01"


def carried(proto, payload):
    return ip("192.0.2.1", "192.0.2.2", proto, payload)


@pytest.mark.parametrize("name", CAPTURES)
def test_capture_gives_its_inner_flows(data, name):
    assert outline(data / f"formats/encap/{name}.pcap") == CAPTURES[name]


@pytest.mark.parametrize(
    "packet",
    [
        carried(UDP, udp(50000, 4789, VXLAN + ethernet(INNER))),
        carried(UDP, udp(50000, 6081, GENEVE + INNER)),
        carried(UDP, udp(50000, 2152, GTP + INNER)),
        carried(GRE, b"\xb0\0\x08\0" + bytes(12) + INNER),
        carried(4, carried(4, INNER)),
    ],
    ids=["vxlan", "geneve", "gtp", "gre with every option", "nested"],
)
def test_only_the_inner_packet_is_counted(capture, packet):
    assert rows(capture([(0, ethernet(packet))]), "src_ip", "dst_port", "src_bytes") == [("10.0.0.1", 9999, 48)]


@pytest.mark.parametrize(
    ("port", "payload"),
    [
        *((port, b"just some text that is long enough to be looked into") for port in (2152, 3544, 4789, 6081)),
        (4789, VXLAN + ethernet(b"\x75" * 40)),
        (6081, GENEVE + b"\x41" * 40),
        (2152, GTP + b"\x41" * 40),
    ],
)
def test_udp_on_a_tunnels_port_that_is_no_tunnel_is_a_flow(capture, port, payload):
    path = capture([(0, ethernet(carried(UDP, udp(50000, port, payload))))])
    assert rows(path, "src_ip", "dst_port", "src_bytes") == [("192.0.2.1", port, 28 + len(payload))]


def test_endless_nesting_is_counted_at_the_deepest_level_read(capture):
    packet = INNER
    for _ in range(30):
        packet = carried(4, packet)
    assert rows(capture([(0, ethernet(packet))]), "proto", "src_bytes") == [(4, len(packet) - 8 * 20)]
