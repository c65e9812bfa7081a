import pytest

import redshank
from redshank.lab.simulator import Office, attacks, everyday
from tests.support.headers import ethernet, ip, tcp, udp


@pytest.mark.parametrize("replies", [True, False])
@pytest.mark.parametrize("style", ["syn", "connect", "fin", "null", "xmas", "ack", "udp"])
def test_every_style_is_found_with_or_without_replies(office, evidence_in, style, replies):
    scanner = office.workstations[0]
    scan = evidence_in(attacks.port_scan(office, scanner, [office.file_server], style=style, replies=replies))
    assert (scan.kind, scan.sources, scan.targets) == ("port_scan", (scanner,), (office.file_server,))
    assert "1,000" in scan.summary
    assert scan.techniques == ("T1046",)


def test_one_probe_in_ten_minutes_is_found_amid_the_scanners_own_work(evidence_in):
    office = Office(seed=2, hosts=5, hours=8)
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server], ports=range(1, 41), rate=1 / 600)
    assert evidence_in(scan, everyday.browsing(office), everyday.file_sharing(office)).kind == "port_scan"


def test_the_fastest_scan_is_no_flood(office, evidence_in):
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server], ports=range(1, 65536), rate=100_000)
    assert evidence_in(scan).kind == "port_scan"


def test_open_ports_and_the_scans_own_times_are_given(office, evidence_in):
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server], start=600)
    evidence = evidence_in(scan, everyday.file_sharing(office))
    assert "445" in evidence.summary.split("open:")[1]
    assert (evidence.end - evidence.start).total_seconds() < 15


def test_a_scan_from_outside_is_reconnaissance_and_ranks_below_one_from_inside(office, incidents_in):
    outside, inside = (
        attacks.port_scan(office, who, [office.printer]) for who in ("203.0.113.9", office.workstations[1])
    )
    first, second = incidents_in(outside, inside)
    assert first.sources == (office.workstations[1],)
    assert (second.evidence[0].direction, second.evidence[0].techniques) == ("inbound", ("T1595",))


def test_a_few_closed_ports_are_at_most_a_lead(office, incidents_in):
    scan = attacks.port_scan(office, office.workstations[0], [office.printer], ports=range(1, 11))
    assert incidents_in(scan) == []
    assert [lead.is_lead for lead in incidents_in(scan, leads=True)] == [True]


def test_a_scan_that_splits_its_tcp_headers_is_found(capture):
    packets = []
    for port in range(1, 60):
        segment = tcp(40000, port, "S")
        for offset in (0, 8, 16):
            fragment = ip("10.0.0.1", "10.0.0.2", 6, segment[offset : offset + 8], port, offset, more=offset < 16)
            packets.append((port, ethernet(fragment)))
    assert "port_scan" in redshank.analyze(capture(packets))[0].kinds


def test_late_replies_to_many_client_ports_are_no_scan(capture):
    late = [(n, ethernet(ip("10.0.0.53", "10.0.0.2", 17, udp(53, 40000 + n, b"late answer")))) for n in range(300)]
    assert redshank.analyze(capture(late), leads=True) == []


def test_answers_to_multicast_searches_are_no_scan(capture):
    packets = []
    for n in range(300):
        search = ip("10.0.0.2", "239.255.255.250", 17, udp(50000 + n, 1900, b"M-SEARCH * HTTP/1.1"))
        answer = ip("10.0.0.3", "10.0.0.2", 17, udp(41000, 50000 + n, b"HTTP/1.1 200 OK"))
        packets += [(n, ethernet(search)), (n + 0.1, ethernet(answer))]
    assert redshank.analyze(capture(packets), leads=True) == []


@pytest.mark.parametrize(
    "segment", [lambda port: (17, udp(53, port)), lambda port: (6, tcp(80, port, "F"))], ids=["UDP", "FIN"]
)
def test_probes_from_a_servers_port_do_not_pass_for_replies(capture, segment):
    probes = [(port / 100, ethernet(ip("203.0.113.9", "10.0.0.2", *segment(port)))) for port in range(100, 2100)]
    assert "scanned 2,000 ports" in redshank.analyze(capture(probes))[0].title


def test_backscatter_at_random_ports_is_no_scan(capture):
    ports = range(1, 65536, 23)
    replies = [
        (n, ethernet(ip("198.51.100.8", "10.0.0.2", 17, udp(53, port, b"an answer")))) for n, port in enumerate(ports)
    ]
    assert redshank.analyze(capture(replies)) == []
