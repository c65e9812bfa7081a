"""Scenes put on the wire what they claim to."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from redshank.lab.simulator import Office, Simulation, attacks, everyday, lookalikes, office_day, story
from redshank.lab.simulator.conversations import Outcome
from redshank.lab.simulator.sites import Sites, bare_site

OUTSIDER = "203.0.113.9"


@pytest.mark.parametrize(
    "scene", [*everyday.SCENES, *lookalikes.SCENES, lookalikes.backscatter, lookalikes.branch_long_polling]
)
def test_a_harmless_scene_renders_alone(scene, office, tmp_path):
    simulation = Simulation([scene(office)])
    assert simulation.write(tmp_path / "scene.pcap") > 0
    assert simulation.attacks == []


def test_an_office_too_brief_for_anyone_to_act_still_renders(tmp_path):
    assert Simulation([everyday.browsing(Office(hosts=2, hours=1e-6))]).write(tmp_path / "empty.pcap") == 0
    assert len(office_day(hosts=2, hours=0.01).attacks) >= 4


def test_the_seed_decides_the_file(tmp_path):
    def written(seed):
        office_day(seed, hosts=3, hours=0.5).write(tmp_path / "day.pcap")
        return (tmp_path / "day.pcap").read_bytes()

    assert written(1) == written(1) != written(2)


@pytest.mark.parametrize("seed", range(12))
def test_the_intrusion_is_one_story_in_order(seed):
    planted = {each.kind: each for each in story.intrusion(Office(seed)).attacks}
    scan, guessing, upload = (planted[kind] for kind in ("port_scan", "password_guessing", "exfiltration"))
    call = planted.get("beacon") or planted["dns_tunnel"]
    assert all(earlier.end < later.start for earlier, later in pairwise([scan, guessing, call]))
    assert call.start < upload.start
    assert scan.source == guessing.source
    assert call.source == upload.source == guessing.targets[0]
    assert call.source in scan.targets


def test_plots_differ_by_seed_and_the_demos_has_a_beacon():
    plots = [{each.kind for each in story.intrusion(Office(seed, hours=1)).attacks} for seed in range(1, 21)]
    assert {"port_scan", "password_guessing", "beacon", "exfiltration"} <= plots[0]
    assert set.union(*plots) - set.intersection(*plots) == {"host_sweep", "beacon", "dns_tunnel", "lateral_movement"}


@pytest.mark.parametrize(
    ("service", "protocol"), [("ssh", "ssh"), ("ftp", "ftp"), ("rdp", "rdp"), ("smb", "smb2"), ("winrm", "http")]
)
def test_each_login_speaks_its_protocol(office, dissect, service, protocol):
    scene = attacks.password_guessing(office, OUTSIDER, office.file_server, service=service, attempts=4)
    assert len(set(dissect(scene, "tcp.stream", where=f"{protocol} && ip.src == {OUTSIDER}"))) == 4


def test_slow_headers_are_acknowledged_and_never_answered(office, dissect):
    scene = attacks.slow_dos(office, OUTSIDER, office.mail_server, connections=1, seconds=60)
    assert dissect(scene, "tcp.len", where="tcp.srcport == 80 && tcp.flags == 0x010") == ["0"] * 4
    assert dissect(scene, "tcp.len", where="tcp.srcport == 80 && tcp.len > 0") == []


def test_a_slow_reader_advertises_a_tiny_window(office, dissect):
    scene = attacks.slow_dos(office, OUTSIDER, office.mail_server, style="read", connections=1, seconds=60)
    assert set(dissect(scene, "tcp.window_size_value", where="tcp.dstport == 80")) == {"32"}


def test_a_bare_address_is_not_looked_up(office):
    scene = attacks.beacon(office, "10.0.0.30", bare_site(OUTSIDER), tls=False)
    assert set(scene.conversations["server_port"]) == {80}
    assert scene.attacks[0].targets == (OUTSIDER,)


def test_people_browse_by_day_and_a_few_connections_fail():
    table = everyday.browsing(Office(hosts=10, hours=24)).conversations
    web = table["server_port"] != 53
    assert np.mean(table["start"][web] < 10 * 3600) > 0.85
    assert 0.01 < np.mean(table["outcome"][web] >= Outcome.UNANSWERED) < 0.05


def test_an_attack_is_timed_by_its_first_and_last_packet(office, dissect):
    scene = attacks.password_guessing(office, OUTSIDER, office.file_server, attempts=5)
    times = list(map(float, dissect(scene, "frame.time_epoch")))
    assert (times[0], times[-1]) == (scene.attacks[0].start.timestamp(), scene.attacks[0].end.timestamp())


@pytest.mark.parametrize(
    ("style", "replies", "flags"),
    [
        ("syn", True, {0x02: 100, 0x14: 99, 0x12: 1, 0x04: 1}),
        ("syn", False, {0x02: 100, 0x12: 1, 0x04: 1}),
        ("connect", True, {0x02: 100, 0x14: 100, 0x12: 1, 0x10: 1}),
        ("fin", True, {0x01: 100, 0x14: 99}),
        ("null", True, {0x00: 100, 0x14: 99}),
        ("xmas", True, {0x29: 100, 0x14: 99}),
        ("ack", True, {0x10: 100, 0x04: 100}),
    ],
)
def test_a_tcp_scan_of_a_host_with_one_open_port(office, dissect, style, replies, flags):
    scene = attacks.port_scan(office, OUTSIDER, [office.file_server], style=style, ports=range(1, 101), replies=replies)
    assert Counter(int(each, 16) for each in dissect(scene, "tcp.flags")) == flags


@pytest.mark.parametrize(("replies", "quoted"), [(True, [7001, 7002]), (False, [])])
def test_closed_udp_ports_quote_the_probe(office, dissect, replies, quoted):
    scene = attacks.port_scan(office, OUTSIDER, [office.printer], style="udp", ports=[7001, 7002], replies=replies)
    assert sorted(map(int, dissect(scene, "udp.dstport", where="icmp.type == 3 && icmp.code == 3"))) == quoted


@pytest.mark.parametrize(
    ("style", "reply", "sender"),
    [
        ("tcp", "tcp.flags.ack == 1", "ip.src"),
        ("icmp", "icmp.resp_to", "ip.src"),
        ("arp", "arp.opcode == 2", "arp.src.proto_ipv4"),
    ],
)
def test_only_hosts_that_exist_answer_a_sweep(office, dissect, style, reply, sender):
    scene = attacks.host_sweep(office, "10.0.0.200", style=style)
    assert sorted(dissect(scene, sender, where=reply)) == sorted(office.open_ports)


@pytest.mark.parametrize(
    ("flood", "parties", "senders"),
    [
        (attacks.syn_flood, (OUTSIDER, "10.0.0.10"), 1),
        (attacks.syn_flood, (None, "10.0.0.10"), 2000),
        (attacks.udp_flood, ("10.0.0.30", OUTSIDER), 1),
        (attacks.amplification, ("10.0.0.10",), 300),
    ],
)
def test_a_flood_has_its_rate_and_its_senders(office, dissect, flood, parties, senders):
    scene = flood(office, *parties, seconds=2, rate=1000)
    packets = dissect(scene, "ip.src", "frame.time_relative", where=f"ip.dst == {parties[-1]}")
    assert len(packets) == 2000
    assert float(packets[-1][1]) == pytest.approx(2, rel=0.05)
    assert len({sender for sender, _ in packets}) == pytest.approx(senders, rel=0.02)


def test_a_beacon_keeps_within_its_jitter(office, dissect):
    scene = attacks.beacon(office, "10.0.0.30", Sites(["rare.example"], OUTSIDER), period=60, jitter=0.3)
    gaps = np.diff(list(map(float, dissect(scene, "frame.time_relative", where="tcp.flags == 0x002"))))
    assert 42 <= gaps.min() < 48 and 72 < gaps.max() <= 78
    assert scene.attacks[0].targets == (OUTSIDER, "rare.example")
