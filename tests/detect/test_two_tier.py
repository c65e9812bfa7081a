import json
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import redshank
from redshank.detect.two_tier.points import telling
from redshank.detect.two_tier.tiers import Tiers
from redshank.lab.simulator import messages
from redshank.pipeline import run as runs
from redshank.pipeline.analysis import find_incidents
from redshank.pipeline.run import Run
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings, TwoTierSettings, WindowSettings
from tests.support.conversations import Conversation
from tests.support.headers import TCP, UDP

SETTINGS = Settings(two_tier=TwoTierSettings(learning_packets=1000))
SERVER, CULPRIT, HOUR = "10.0.0.200", "10.0.0.7", 3600
WORDS = ("mail", "news", "static", "shop", "images", "intranet", "calendar", "cdn7", "api", "wiki-2", "Reports")


def visit(rng, time, client, port, request, reply):
    talk = Conversation(client, SERVER, rng.randrange(32768, 61000), port, UDP if port == 53 else TCP)
    return talk.exchange(time, request, reply)


def ordinary(visits=1500, pause=2):
    """Ten hosts that use the web, TLS and DNS in turn."""
    rng, packets = random.Random(1), []
    for number in range(visits):
        name, path = ".".join(rng.sample(WORDS, 2)).lower() + ".example", "/".join(rng.sample(WORDS, rng.randint(1, 4)))
        ident, record = rng.randbytes(2), b"\x17\x03\x03" + rng.randbytes(rng.randrange(100, 400))
        talk = (
            (80, messages.http_request(name, f"/{path}?id={rng.randrange(10**6)}"), messages.HTTP_RESPONSE),
            (443, record, record[::-1]),
            (53, ident + messages.dns_query(name), ident + messages.dns_response(name, rng.getrandbits(32))),
        )[number % 3]
        packets += visit(rng, number * pause, f"10.0.0.{rng.randint(1, 10)}", *talk)
    return packets


def shellcode(count=12, start=2500.5, pause=20):
    """As long as an ordinary request, and answered like one."""
    rng = random.Random(2)
    requests = [b"GET /\x1b[2J\n" + b"\x90" * 40 + rng.randbytes(70) for _ in range(count)]
    return [
        packet
        for number, request in enumerate(requests)
        for packet in visit(rng, start + number * pause, CULPRIT, 80, request, messages.HTTP_RESPONSE)
    ]


def tunnel(port):
    """One connection, with ciphertext both ways."""
    rng = random.Random(3)
    talk = Conversation(CULPRIT, SERVER, 40000, port, UDP if port == 53 else TCP)
    return talk.dialogue([(way, rng.randbytes(90)) for way in ("up", "down") * 15], 2500.5)[3 * (port == 53) :]


@pytest.fixture(scope="module")
def usual():
    return ordinary()


@pytest.fixture
def analyse(capture):
    def run(packets, settings=SETTINGS, **options):
        reading = Run([capture(sorted(packets), **options)], settings)
        return find_incidents(reading, ["two-tier"], leads=True), reading.ledger.notes

    return run


def classes_by_port(path, settings=SETTINGS):
    batches, tiers = Run([path], settings).batches(packets=True), Tiers(settings)
    packets, points, verdicts = tiers.judge(
        telling(pl.concat(each["packets"] for each in batches if "packets" in each))
    )
    return tiers.units, packets.with_columns(unit=verdicts.classes, error=points[:, -1])


def test_the_map_orders_itself_and_tells_protocols_apart(usual, capture):
    units, packets = classes_by_port(capture(usual))
    grid = units.T.reshape(10, 10, -1)
    neighbours = np.mean([np.linalg.norm(np.diff(grid, axis=axis), axis=2).mean() for axis in (0, 1)])
    assert neighbours < np.linalg.norm(units.T[:, None] - units.T, axis=2).mean() / 3
    assert packets.group_by("unit").agg(pl.n_unique("dst_port"))["dst_port"].max() == 1
    assert packets["unit"].n_unique() > 30


def test_the_map_follows_drift(usual, capture):
    talk = Conversation(proto=UDP, server_port=514)
    digits = [talk.up(4000 + number, payload=b"0123456789" * 4) for number in range(2000)]
    _, packets = classes_by_port(capture(usual + digits))
    errors = packets.filter(dst_port=514)["error"]
    assert errors[-1] < errors[0] / 10


def test_ordinary_traffic_is_judged_and_quiet(usual, analyse):
    assert analyse(usual) == ([], [])


def test_binary_requests_to_a_text_service_name_their_sender(usual, analyse):
    [incident], _ = analyse(usual + shellcode())
    [evidence] = incident.evidence
    assert not incident.is_lead
    assert (evidence.kind, evidence.sources, evidence.targets) == ("anomaly", (CULPRIT,), (SERVER,))
    assert evidence.filter == f"tcp and host {CULPRIT} and host {SERVER} and port 80"
    assert evidence.summary.startswith(f"12 packets to {SERVER}")
    assert evidence.summary.isascii() and evidence.summary.isprintable()
    assert r"GET /\x1b[2J\n\x90" in evidence.summary
    binary = next(each for each in evidence.observations if each.name == "non-ASCII bytes")
    assert binary.seen > 50 and binary.usual == 0


@pytest.mark.parametrize("port", [53, 80])
def test_a_tunnel_is_blamed_on_its_client_alone(usual, analyse, port):
    [incident], _ = analyse(usual + tunnel(port))
    [evidence] = incident.evidence
    assert not incident.is_lead
    assert evidence.sources == (CULPRIT,)
    assert f"port {port}" in evidence.action and "15 packets in reply" in evidence.summary


def test_odd_replies_blame_nobody(usual, analyse):
    rng, request = random.Random(4), messages.http_request("shop.api.example", "/news/mail?id=12345")
    visits = [visit(rng, 2500.5 + number, CULPRIT, 80, request, rng.randbytes(200)) for number in range(30)]
    assert analyse(usual + [packet for each in visits for packet in each])[0] == []


def test_one_odd_message_is_no_incident_however_long_or_often_resent(usual, analyse):
    rng, talk = random.Random(5), Conversation(CULPRIT, SERVER)
    upload = talk.dialogue([("up", rng.randbytes(1000)) for _ in range(50)], 2500.5)
    resent = [talk.up(2510 + 2 * number, "PA", b"\x90" * 1000, 1) for number in range(10)]
    assert all(each.is_lead for each in analyse(usual + upload + resent)[0])


def test_an_attack_does_not_teach_the_model_and_each_episode_is_told_once(usual, analyse):
    [incident], _ = analyse(usual + shellcode(300, pause=1) + shellcode(start=3 * HOUR))
    assert [each.observations[0].seen for each in incident.evidence] == [300, 12]


def test_a_lasting_change_stops_alarming_within_a_day(usual, analyse):
    [incident], _ = analyse(usual + shellcode(400, pause=600))
    assert 19 * HOUR < (incident.end - incident.start).total_seconds() < 24 * HOUR


def test_payloads_cut_by_a_snap_length_are_still_judged(usual, analyse):
    assert analyse(usual, snaplen=96)[0] == []
    [incident], _ = analyse(usual + shellcode(), snaplen=96)
    assert incident.sources == (CULPRIT,) and not incident.is_lead


def test_neither_batches_nor_panes_change_the_result(usual, analyse, monkeypatch):
    packets = usual + shellcode() + tunnel(53)
    whole, _ = analyse(packets)
    in_panes, _ = analyse(packets, replace(SETTINGS, windows=WindowSettings(pane_rows=170)))
    monkeypatch.setattr("redshank.packets.capture.Capture.__init__.__defaults__", (0, 97))
    assert len(whole[0].evidence) == 2
    assert analyse(packets)[0] == whole
    assert [(each.summary, each.start, each.end) for each in in_panes[0].evidence] == [
        (each.summary, each.start, each.end) for each in whole[0].evidence
    ]


def test_too_little_to_go_on_is_said(usual, analyse):
    assert analyse(ordinary(100) + shellcode()) == (
        [],
        ["two-tier judged nothing: it learns from 1,000 payloads first, and this input has 224"],
    )
    assert analyse(ordinary(600))[1] == ["two-tier judged only 100 of 600 requests: it was learning on the rest"]
    scattered = [Conversation(proto=UDP, server_port=port).up(port, payload=bytes(40)) for port in range(1, 1500)]
    assert "no service had had 100 requests" in analyse(scattered)[1][0]
    assert "no packet payloads in this input: unusual payloads not checked" in analyse(usual, snaplen=42)[1]


def test_a_log_is_said_to_have_no_payloads(cli, capture, tmp_path):
    assert cli("flows", capture(ordinary(30)), "-o", tmp_path / "flows.csv").returncode == 0
    result = cli("analyze", tmp_path / "flows.csv", "--only", "two-tier")
    assert result.returncode == 0
    assert result.stderr.count("no packet payloads in this input") == 1
    assert "judged nothing" not in result.stderr


def test_the_command_finds_it_with_default_settings_beside_other_detectors(cli, capture):
    path = capture(sorted(ordinary(3000) + shellcode(start=5500.5)))
    result = cli("analyze", path, "--only", "two-tier,behaviours", "--format", "json")
    found = [each for line in result.stdout.splitlines() for each in json.loads(line)["evidence"]]
    assert [(each["detector"], each["sources"]) for each in found] == [("two-tier", [CULPRIT])]


def test_packets_are_read_only_for_a_detector_that_asks(capture, monkeypatch):
    tables, read = set(), runs.read_inputs
    monkeypatch.setattr(runs, "read_inputs", lambda *given: (tables.update(each) or each for each in read(*given)))
    redshank.analyze(capture(ordinary(30)))
    assert "flows" in tables and "packets" not in tables
    redshank.analyze(capture(ordinary(30)), only=["two-tier"])
    assert "packets" in tables


def test_a_map_that_would_not_fit_is_refused(analyse):
    with pytest.raises(UsageError, match="map_side must be from 2 to 25"):
        analyse(ordinary(3), Settings(two_tier=TwoTierSettings(map_side=1000)))
