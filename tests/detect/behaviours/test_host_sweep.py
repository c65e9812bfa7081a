import ipaddress
import json
import random

import pytest

import redshank
from redshank.lab.simulator import attacks
from redshank.respond.json_lines import json_line
from tests.support.headers import arp, ethernet, ip, tcp


@pytest.mark.parametrize("style", ["tcp", "icmp", "arp"])
def test_every_style_is_found(office, evidence_in, style):
    sweep = evidence_in(attacks.host_sweep(office, office.workstations[0], style=style))
    assert (sweep.kind, sweep.sources, sweep.target_count) == ("host_sweep", (office.workstations[0],), 253)
    assert str(office.network) in sweep.summary


def test_a_worm_that_picks_addresses_at_random_is_found(office, evidence_in):
    draw = random.Random(1)
    targets = [f"{draw.randrange(11, 100)}.{draw.randrange(256)}.{draw.randrange(256)}.9" for _ in range(400)]
    sweep = evidence_in(attacks.host_sweep(office, office.workstations[0], targets, port=23))
    assert (sweep.kind, sweep.direction) == ("host_sweep", "outbound")


def test_a_huge_sweep_is_one_small_incident_whose_counts_grow_when_it_repeats(office, incidents_in):
    targets = [str(ipaddress.ip_address("10.64.0.0") + n) for n in range(100_000)]
    sweeps = [attacks.host_sweep(office, office.workstations[0], targets, rate=1000, start=at) for at in (0, 3000)]
    [once], [twice] = incidents_in(sweeps[0]), incidents_in(*sweeps)
    assert len(json_line(twice)) < 64_000
    assert once.id == twice.id
    counts = [
        {each["name"]: each["seen"] for each in json.loads(json_line(incident))["evidence"][0]["observations"]}
        for incident in (once, twice)
    ]
    assert [(count["distinct hosts"], count["probes"]) for count in counts] == [(100_000, 100_000), (100_000, 200_000)]


def test_a_router_that_asks_for_its_hosts_through_the_day_is_no_sweep(capture):
    requests = [(60 * n, ethernet(arp("10.0.0.1", f"10.0.0.{2 + n % 200}"), kind=0x0806)) for n in range(600)]
    assert redshank.analyze(capture(requests), leads=True) == []


def test_a_host_that_keeps_retrying_its_usual_sites_during_an_outage_is_no_sweep(capture):
    syns = [
        (
            30 * attempt + site / 10,
            ethernet(ip("10.0.0.2", f"{20 + site // 20}.1.1.{site}", 6, tcp(40000 + attempt, 443, "S"))),
        )
        for attempt in range(20)
        for site in range(200)
    ]
    assert redshank.analyze(capture(syns)) == []
