import pytest

import redshank
from redshank.lab.simulator import Office, Simulation, attacks, everyday, lookalikes
from redshank.schema.settings import WindowSettings
from tests.support.headers import ethernet, icmp, ip, tcp, udp


@pytest.mark.parametrize("answered", [0, 1])
def test_a_syn_flood_blames_its_source_and_never_the_victim(office, evidence_in, answered):
    flood = evidence_in(attacks.syn_flood(office, "203.0.113.7", office.file_server, answered=answered, seconds=10))
    assert (flood.kind, flood.sources, flood.targets) == ("flood", ("203.0.113.7",), (office.file_server,))
    assert "20,000 SYNs to port 80" in flood.summary


@pytest.mark.parametrize("answered", [0, 1])
def test_forged_sources_are_not_named(office, evidence_in, answered):
    flood = evidence_in(attacks.syn_flood(office, None, office.file_server, answered=answered, seconds=10))
    assert (flood.sources, flood.targets) == ((), (office.file_server,))
    assert flood.source_count > 19_000
    assert "forged" in flood.summary


@pytest.mark.parametrize("port", [53, 123, 11211, 37000])
def test_amplification_is_named_by_its_port(office, evidence_in, port):
    flood = evidence_in(attacks.amplification(office, office.file_server, service_port=port, seconds=10))
    assert (flood.targets, flood.source_count, flood.techniques) == ((office.file_server,), 300, ("T1498.002",))
    assert f"port {port}" in flood.summary


def test_an_outbound_flood_blames_the_inside_host(office, evidence_in):
    bot = office.workstations[2]
    flood = evidence_in(attacks.udp_flood(office, bot, "198.51.100.9"), everyday.browsing(office))
    assert (flood.kind, flood.sources, flood.direction) == ("flood", (bot,), "outbound")


@pytest.mark.parametrize("rate", [50, 5000])
def test_backscatter_does_not_make_its_sender_an_attacker(office, incidents_in, rate):
    assert incidents_in(lookalikes.backscatter(office, rate=rate, seconds=20), leads=True) == []


def test_backscatter_at_one_address_does_not_either(capture):
    replies = [(n / 1000, ethernet(ip("198.51.100.8", "10.0.0.2", 6, tcp(80, 1024 + n, "SA")))) for n in range(20_000)]
    assert redshank.analyze(capture(replies), leads=True) == []


def test_a_ping_flood_is_found_though_it_is_answered(capture):
    packets = []
    for n in range(8000):
        packets.append((n / 1000, ethernet(ip("10.0.0.5", "10.0.0.2", 1, icmp(8, 0, bytes(56)), n))))
        packets.append((n / 1000, ethernet(ip("10.0.0.2", "10.0.0.5", 1, icmp(0, 0, bytes(56)), n))))
    [incident] = redshank.analyze(capture(packets))
    assert (incident.kinds, incident.sources) == (("flood",), ("10.0.0.5",))


def test_a_one_way_video_stream_is_no_flood(capture):
    frames = [
        (n / 700, ethernet(ip("10.0.0.5", "10.0.0.2", 17, udp(40000, 5004, bytes(1300)), n))) for n in range(20_000)
    ]
    assert redshank.analyze(capture(frames)) == []


def test_floods_hours_apart_are_told_apart(incidents_in):
    office = Office(seed=1, hosts=5, hours=6)
    senders = {"203.0.113.7": 60, office.workstations[0]: 18_000}
    floods = [attacks.syn_flood(office, who, office.printer, start=at, seconds=3) for who, at in senders.items()]
    assert {incident.sources for incident in incidents_in(*floods)} == {(who,) for who in senders}


def test_totals_stay_exact_when_senders_are_evicted(office, evidence_in):
    tight = redshank.Settings(windows=WindowSettings(max_state_rows=2000))
    flood = evidence_in(attacks.syn_flood(office, None, office.printer, seconds=5), settings=tight)
    assert flood.summary.startswith("10,000 SYNs to port 80 from at least 2,000 probably forged")


def test_large_replies_from_one_server_are_a_flood_that_blames_nobody(capture):
    replies = [
        (n / 5000, ethernet(ip("198.51.100.8", "10.0.0.2", 17, udp(11211, 40000, bytes(1400)), n)))
        for n in range(20_000)
    ]
    [incident] = redshank.analyze(capture(replies))
    assert (incident.kinds, incident.sources, incident.targets) == (("flood",), (), ("10.0.0.2",))


def test_a_flood_is_found_in_the_public_columns_of_a_flow_file(office, tmp_path):
    Simulation([attacks.syn_flood(office, None, office.printer, answered=1, seconds=3)]).write(tmp_path / "flood.pcap")
    flows = redshank.read_flows(tmp_path / "flood.pcap")
    flows[:, : flows.columns.index("state") + 1].write_parquet(tmp_path / "flows.parquet")
    assert [incident.kinds for incident in redshank.analyze(tmp_path / "flows.parquet")] == [("flood",)]
