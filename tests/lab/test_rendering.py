"""What the simulator writes is valid traffic, by tshark's judgement."""

from collections import Counter

import pytest

from redshank.lab.simulator import Scene, Simulation, backbone, everyday, lookalikes, pcap
from redshank.lab.simulator.conversations import Outcome, conversations
from redshank.lab.simulator.sites import Sites

FAULTS = (
    "_ws.malformed || _ws.expert.severity == error || _ws.expert.group == Checksum"
    " || (tcp.analysis.flags && !(tcp.flags == 0x002 && tcp.analysis.retransmission))"
)


def test_a_connection_has_the_packets_worked_out_on_paper(office, dissect):
    table = conversations(
        office.rng, "10.0.0.30", "10.0.0.10", server_port=9, request=b"hi", exchanges=1, response_bytes=3000
    )
    packets = dissect(Scene(table), "ip.src", "tcp.flags", "tcp.seq", "tcp.ack", "tcp.len")
    assert [(source[-2:], int(flags, 16), *map(int, numbers)) for source, flags, *numbers in packets] == [
        ("30", 0x02, 0, 0, 0),
        ("10", 0x12, 0, 1, 0),
        ("30", 0x10, 1, 1, 0),
        ("30", 0x18, 1, 1, 2),
        ("10", 0x18, 1, 3, 1400),
        ("10", 0x18, 1401, 3, 1400),
        ("30", 0x10, 3, 2801, 0),
        ("10", 0x18, 2801, 3, 200),
        ("30", 0x11, 3, 3001, 0),
        ("10", 0x11, 3001, 4, 0),
        ("30", 0x10, 4, 3002, 0),
    ]


def test_retries_back_off_with_one_sequence_number_and_new_ip_ids(office, dissect):
    table = conversations(office.rng, "10.0.0.30", "192.0.2.1", server_port=443, outcome=Outcome.UNANSWERED, tries=4)
    gaps, numbers, ids = zip(*dissect(Scene(table), "frame.time_delta", "tcp.seq_raw", "ip.id"), strict=True)
    assert list(map(float, gaps)) == [0, 1, 2, 4]
    assert len(set(numbers)) == 1
    assert [(int(each, 16) - int(ids[0], 16)) % 65536 for each in ids] == [0, 1, 2, 3]


def test_a_backbone_is_free_of_faults_and_in_time_order(dissect, monkeypatch):
    monkeypatch.setattr(pcap, "_EXPANDED_AT_ONCE", 1000)
    where = f"{FAULTS} || frame.time_delta < 0"
    assert dissect(backbone(1, 1000, 10_000), "frame.number", where=where, snaplen=65535) == []


def test_a_backbone_has_the_size_and_the_mix_asked_for(dissect):
    protocols = dissect(backbone(1, 1000, 10_000), "frame.protocols")
    assert len(protocols) == pytest.approx(10_000, rel=0.05)
    assert {name for path in protocols for name in path.split(":")} >= {"ipv6", "icmp", "icmpv6", "dns", "tls", "http"}


def test_office_protocols_are_recognised_and_free_of_faults(office, dissect):
    scenes = (lookalikes.dhcp, lookalikes.mdns, lookalikes.ssdp, lookalikes.ntp, lookalikes.traceroute)
    simulation = Simulation(scene(office) for scene in (*scenes, everyday.arp, everyday.mistyped_names))
    protocols = {name for path in dissect(simulation, "frame.protocols") for name in path.split(":")}
    assert protocols >= {"dhcp", "mdns", "ssdp", "ntp", "icmp", "arp", "dns"}
    assert dissect(simulation, "frame.number", where=FAULTS, snaplen=65535) == []


@pytest.mark.parametrize(("tls", "field"), [(True, "tls.handshake.extensions_server_name"), (False, "http.host")])
def test_a_visit_goes_by_name_through_the_gateway_to_the_address_looked_up(office, dissect, tls, field):
    scene = Scene(office.fetch(Sites(["www.shop.example"], "192.0.2.8"), "10.0.0.30", 5.0, tls=tls))
    assert dissect(scene, "dns.qry.name", "dns.a", field, "ip.dst", "eth.dst", where=f"dns.a || {field}") == [
        ("www.shop.example", "192.0.2.8", "", "10.0.0.2", "02:00:0a:00:00:02"),
        ("www.shop.example", "192.0.2.8", "", "10.0.0.30", "02:00:0a:00:00:1e"),
        ("", "", "www.shop.example", "192.0.2.8", "02:00:0a:00:00:01"),
    ]


def test_dhcp_gives_each_workstation_a_name(office, dissect):
    leases = dissect(lookalikes.dhcp(office), "dhcp.option.requested_ip_address", "dhcp.option.hostname")
    assert Counter(leases)[("10.0.0.30", "desk-30")] == 2


def test_snaplen_cuts_only_what_is_longer(dissect):
    lengths = dissect(backbone(1, 100, 1000), "frame.len", "frame.cap_len", snaplen=96)
    assert all(int(kept) == min(int(length), 96) for length, kept in lengths)


def test_a_snaplen_that_cuts_headers_is_refused(tmp_path):
    with pytest.raises(ValueError, match="at least 74"):
        backbone(1, 100, 1000).write(tmp_path / "short.pcap", snaplen=40)


def test_the_file_does_not_depend_on_how_much_is_rendered_at_once(tmp_path, monkeypatch):
    simulation = backbone(1, 1000, 10_000)
    simulation.write(tmp_path / "whole.pcap")
    monkeypatch.setattr(pcap, "_EXPANDED_AT_ONCE", 700)
    monkeypatch.setattr(pcap, "_WRITTEN_AT_ONCE", 300)
    simulation.write(tmp_path / "pieces.pcap")
    assert (tmp_path / "pieces.pcap").read_bytes() == (tmp_path / "whole.pcap").read_bytes()
