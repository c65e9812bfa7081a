import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import redshank
from redshank.lab.simulator import Office, Simulation, attacks, everyday, office_day
from redshank.schema.settings import AllowRule, Settings

START = datetime(2024, 5, 6, tzinfo=UTC)
HOST, SERVER, OUTSIDER = "10.0.0.7", "10.0.0.2", "2001:db8::9"


def visits(source, minutes, target=SERVER, sent=1000, back=2000, port=443):
    return [
        {
            "ts": (START + timedelta(minutes=minute, seconds=10)).timestamp(),
            "id.orig_h": source,
            "id.orig_p": 50000,
            "id.resp_h": target,
            "id.resp_p": port,
            "proto": "tcp",
            "duration": 1.0,
            "conn_state": "SF",
            "orig_pkts": 10,
            "resp_pkts": 10,
            "orig_ip_bytes": sent,
            "resp_ip_bytes": back,
        }
        for minute in minutes
    ]


@pytest.fixture
def log(tmp_path):
    def write(*flows):
        rows = sorted((row for each in flows for row in each), key=lambda row: row["ts"])
        (tmp_path / "conn.log").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "conn.log"

    return write


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    day, path = office_day(1, 8, 8), tmp_path_factory.mktemp("office") / "day.pcap"
    day.write(path)
    return path, next(attack.source for attack in day.attacks if attack.kind == "port_scan")


ROUTINE = visits(HOST, range(0, 240, 5))


def test_the_intruder_has_the_incidents_that_analyze_gives_and_is_found_by_name(office):
    path, intruder = office
    portrait = redshank.explain(intruder, path)
    assert portrait.verdict == "blamed"
    found = [each for each in redshank.analyze(path, leads=True) if intruder in each.sources + each.targets]
    assert {each.id: each for each in portrait.incidents} == {each.id: each for each in found}
    assert portrait.reasons[0].startswith("It is blamed because it ")
    assert "it scanned" in portrait.reasons[0]
    assert portrait.mac
    assert redshank.explain(portrait.name.upper(), path) == portrait


def test_a_quiet_host_is_portrayed_in_its_own_figures(log):
    portrait = redshank.explain(HOST, log(ROUTINE, visits(HOST, [121, 122])), only="baseline")
    assert (portrait.verdict, portrait.role, portrait.flows) == ("not flagged", "client", 50)
    [sent] = [each for each in portrait.profile if each.metric == "sent"]
    assert [(each.typical, each.busiest) for each in sent.levels] == [(1000, 3000), (12_000, 14_000), (50_000, 50_000)]
    assert portrait.daily_cycle == (12, 12, 14, 12, *[None] * 20)
    assert [(each.label, each.sent, each.received) for each in portrait.peers] == [(SERVER, 50_000, 100_000)]
    assert [(each.label, each.is_inbound) for each in portrait.services] == [("TCP 443", False)]
    assert portrait.shapes[0].median == pytest.approx(150, rel=0.15)


def test_a_server_sends_what_its_visitors_fetch(log):
    portrait = redshank.explain(SERVER, log(ROUTINE), only="baseline")
    assert portrait.role == "server"
    assert [(each.label, each.is_inbound, each.sent) for each in portrait.peers] == [(HOST, True, 96_000)]


def test_the_stated_threshold_is_where_the_baseline_starts_to_alarm(log):
    def after_sending(size):
        return redshank.explain(HOST, log(ROUTINE, visits(HOST, [200], "203.0.113.9", size)), only="baseline")

    near = after_sending(4_000_000).nearest
    assert (near.start, near.set_by) == (START + timedelta(minutes=200), "ordinary limit")
    assert near.usual < near.seen < near.limit
    assert after_sending(int(0.9 * near.limit)).nearest.ratio < 1 <= after_sending(int(1.1 * near.limit)).nearest.ratio
    assert after_sending(int(100 * near.limit)).verdict == "blamed"


@pytest.mark.parametrize(("heavy", "reference"), [([HOST], "own past"), (["10.0.0.8", "10.0.0.9"], "hosts like it")])
def test_it_says_what_set_the_reference(log, heavy, reference):
    usual = [visits(each, range(0, 240, 30), back=10**9) for each in heavy]
    portrait = redshank.explain(HOST, log(ROUTINE, *usual, visits(HOST, [200], back=3 * 10**9)), only="baseline")
    assert (portrait.nearest.metric, portrait.nearest.set_by) == ("fetched", reference)
    assert reference in portrait.reasons[0]


def test_a_lasting_change_is_said_to_have_settled(log):
    change = visits(HOST, range(240, 40 * 60, 60), "203.0.113.9", 500_000_000)
    portrait = redshank.explain(HOST, log(visits(HOST, range(0, 40 * 60, 10)), change), only="baseline")
    assert portrait.settled.start >= START + timedelta(hours=24)
    assert "has settled" in portrait.reasons[-1]


@pytest.mark.parametrize(
    ("host", "options", "reason"),
    [
        (HOST, {"until": "2024-05-06T00:30"}, "too short"),
        ("2001:DB8:0::9", {}, "outside the home network"),
        (HOST, {"only": "port_scan"}, "not among the chosen"),
        (
            HOST,
            {"settings": replace(Settings(), allow=(AllowRule(address=(HOST,), reason="backups"),))},
            "An allow rule (backups) covers all of its 48 flows",
        ),
    ],
)
def test_it_says_why_a_host_was_not_judged(log, host, options, reason):
    portrait = redshank.explain(host, log(ROUTINE, visits("fd00::1", [3], OUTSIDER)), **{"only": "baseline"} | options)
    assert portrait.nearest is None
    assert reason in portrait.reasons[0]


@pytest.mark.parametrize(
    ("host", "message"),
    [("10.0.0.77", f"does not appear.*{HOST}"), ("10.0.0.256", "not an address"), ("nas", "no host .* called 'nas'")],
)
def test_an_unknown_host_is_an_error(log, host, message):
    with pytest.raises(redshank.RedshankError, match=message):
        redshank.explain(host, log(ROUTINE), only="baseline")


def test_the_command_puts_the_verdict_first_and_writes_json(cli, log, tmp_path):
    rule = '[[allow]]\nport = [22]\nreason = "[red]\\u001b[2J"\n'
    (tmp_path / "site.toml").write_text(rule)
    path = log(ROUTINE, visits(HOST, [9], port=22), visits(HOST, [200], "203.0.113.9", 10**9))
    text = cli("explain", HOST, path, "--only", "baseline", "--config", tmp_path / "site.toml").stdout
    assert text.startswith(f"{HOST} is blamed in 1 incident")
    assert "[red]\\x1b[2J" in text
    assert all(title in text for title in ("Profile", "Daily cycle", "Top peers", "Top services", "Shape of"))
    cli("explain", HOST, path, "--only", "baseline", "--format", "json", "-o", tmp_path / "host.json")
    record = json.loads((tmp_path / "host.json").read_text())
    assert record["incidents"][0]["id"] in text
    assert record["first_seen"] == "2024-05-06T00:00:10.000000Z"
    assert cli("explain", "10.9.9.9", path, "--only", "baseline").returncode == 1


def test_a_forger_of_arp_is_blamed_by_either_of_its_addresses(tmp_path):
    office, path = Office(seed=1, hosts=5, hours=1), tmp_path / "forged.pcap"
    forger, victim = office.workstations[:2]
    Simulation([everyday.browsing(office), everyday.arp(office), attacks.arp_spoofing(office, forger, victim)]).write(
        path
    )
    [incident] = redshank.analyze(path)
    portrait = redshank.explain(incident.sources[0].upper(), path)
    assert (portrait.address, portrait.verdict, portrait.incidents) == (forger, "blamed", (incident,))
    assert redshank.explain(forger, path) == portrait
