"""Whole days, from packets to ranked incidents."""

import pytest

import redshank
from benchmarks.stories import judge
from redshank.lab.simulator import Office, Scene, Simulation, attacks, everyday, lookalikes, office_day
from redshank.lab.simulator.office import HOUR
from redshank.lab.simulator.sites import Sites

CONTROLLER = Sites(["cdn.rareplace.example"], "203.0.113.9")
HARMLESS = (
    lookalikes.dhcp,
    lookalikes.mdns,
    lookalikes.ssdp,
    lookalikes.ntp,
    lookalikes.passive_ftp,
    lookalikes.traceroute,
    lookalikes.bittorrent,
    lookalikes.speed_test,
    lookalikes.backup,
    lookalikes.heavy_page,
)


@pytest.fixture
def office():
    return Office(seed=7, hosts=8, hours=8)


@pytest.fixture
def written(tmp_path):
    def write(*scenes: Scene):
        Simulation(scenes).write(tmp_path / "scenes.pcap")
        return tmp_path / "scenes.pcap"

    return write


def stages(office):
    intruder, victim = office.workstations[0], office.file_server
    return [
        attacks.port_scan(office, intruder, [victim], start=2 * HOUR),
        attacks.password_guessing(office, intruder, victim, start=2.5 * HOUR),
        attacks.beacon(office, victim, CONTROLLER, start=3 * HOUR),
        attacks.exfiltration(office, victim, CONTROLLER, start=6 * HOUR),
    ]


def test_a_story_is_one_incident_told_in_order(office, written):
    [story] = redshank.analyze(written(*stages(office), everyday.browsing(office), everyday.file_sharing(office)))
    assert story.kinds == ("port_scan", "password_guessing", "beacon", "exfiltration", "anomaly")
    places = [story.title.index(verb) for verb in ("scanned", "guessed", "beaconed", "uploaded")]
    assert places == sorted(places)
    assert story.severity == "critical"


def test_a_story_ranks_above_each_of_its_parts(office, written):
    parts, work = stages(office), everyday.browsing(office)
    [story] = redshank.analyze(written(*parts, work))
    alone = [redshank.analyze(written(part, work))[0] for part in parts]
    assert story.score > max(part.score for part in alone)


@pytest.mark.parametrize("seed", [1, 3, 5, 9, 18])
def test_the_story_in_an_ordinary_day_is_its_only_incident(written, seed):
    day = office_day(seed, hosts=10)
    trial = judge(day.attacks, redshank.analyze(written(*day.scenes)))
    assert (trial.missing, trial.false_incidents, trial.bystanders) == ([], [], [])


@pytest.mark.parametrize("seed", range(3))
def test_look_alikes_together_amid_ordinary_work_are_silent(written, seed):
    office = Office(seed, hosts=10, hours=8)
    assert redshank.analyze(written(*(scene(office) for scene in (*everyday.SCENES, *HARMLESS)))) == []


def test_attackers_that_merely_share_a_server_stay_apart(office, written):
    scanner, guesser = office.workstations[:2]
    scan = attacks.port_scan(office, scanner, [office.file_server], start=HOUR)
    guessing = attacks.password_guessing(office, guesser, office.file_server, succeeds=False, start=1.2 * HOUR)
    flood = attacks.syn_flood(office, "203.0.113.7", office.file_server, start=1.4 * HOUR, seconds=10)
    incidents = redshank.analyze(written(scan, guessing, flood))
    assert sorted(each.sources for each in incidents) == [(scanner,), (guesser,), ("203.0.113.7",)]


def test_a_scan_does_not_take_the_blame_for_a_beacon_that_came_before_it(office, written):
    calls = attacks.beacon(office, office.file_server, CONTROLLER, start=2 * HOUR)
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server], start=6 * HOUR)
    incidents = redshank.analyze(written(calls, scan, everyday.browsing(office)))
    assert sorted(each.kinds for each in incidents) == [("beacon",), ("port_scan", "anomaly")]


def test_a_short_input_says_so_and_the_other_detectors_still_run(written, cli):
    office = Office(seed=7, hosts=8, hours=0.1)
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server])
    done = cli("analyze", written(scan, everyday.browsing(office)))
    assert done.returncode == 0
    assert "scanned" in done.stdout
    assert "too short" in done.stderr
