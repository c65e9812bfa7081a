import pytest

import redshank
from redshank.lab.simulator import Office, attacks, everyday, lookalikes, relays
from redshank.lab.simulator.conversations import Outcome
from redshank.lab.simulator.sites import Sites, bare_site
from redshank.schema.settings import AllowRule
from tests.support.headers import ethernet, ip, tcp, udp
from tests.support.messages import dns_query, dns_reply

ADDRESS, NAME = "203.0.113.9", "cdn.rareplace.example"
CONTROLLER = Sites([NAME], ADDRESS)
VARIETIES = {
    "every five seconds": {"period": 5, "jitter": 0},
    "every minute exactly": {"period": 60, "jitter": 0},
    "every minute, give or take half": {"period": 60, "jitter": 0.5},
    "every ten minutes, give or take half": {"period": 600, "jitter": 0.5},
    "every half hour": {"period": 1800, "jitter": 0.1},
    "every half hour, with jitter": {"period": 1800, "jitter": 0.3},
    "a quarter missed": {"period": 120, "jitter": 0.1, "missed": 0.25},
    "http": {"tls": False},
    "odd port": {"port": 8531},
    "never answered": {"jitter": 0.05, "port": 6667, "outcome": Outcome.UNANSWERED},
    "always refused": {"period": 10, "jitter": 0.05, "port": 4444, "outcome": Outcome.REFUSED},
}


@pytest.fixture
def office():
    return Office(seed=7, hosts=8, hours=12)


def background(office):
    return everyday.browsing(office, pages_per_hour=4) + lookalikes.update_checks(office)


@pytest.mark.parametrize("variety", VARIETIES)
def test_a_beacon_is_found_amid_browsing(office, evidence_in, variety):
    host = office.workstations[0]
    found = evidence_in(attacks.beacon(office, host, CONTROLLER, start=7200, **VARIETIES[variety]), background(office))
    assert (found.kind, found.sources, set(found.targets)) == ("beacon", (host,), {ADDRESS, NAME})


@pytest.mark.parametrize("start", [0, 7200], ids=["there from the start", "new"])
def test_http_to_a_bare_address(office, evidence_in, start):
    host = office.workstations[0]
    found = evidence_in(attacks.beacon(office, host, bare_site(ADDRESS), tls=False, start=start), background(office))
    assert (found.kind, found.sources, found.targets) == ("beacon", (host,), (ADDRESS,))


@pytest.mark.parametrize("tls", [True, False], ids=["connect", "get"])
def test_through_a_proxy_the_client_is_blamed(office, evidence_in, tls):
    host = office.workstations[0]
    traffic = attacks.beacon(office, host, CONTROLLER, tls=tls, start=7200) + background(office)
    found = evidence_in(relays.through_proxy(office, traffic))
    assert (found.kind, found.sources) == ("beacon", (host,))
    assert NAME in found.targets


def test_on_both_sides_of_a_nat_gateway_the_client_is_blamed(office, evidence_in):
    host = office.workstations[0]
    traffic = attacks.beacon(office, host, CONTROLLER, start=7200) + background(office)
    found = evidence_in(relays.through_nat(office, traffic))
    assert (found.kind, found.sources) == ("beacon", (host,))


def test_a_controller_that_polls_a_back_door(office, evidence_in):
    host = office.workstations[0]
    found = evidence_in(attacks.inbound_beacon(office, ADDRESS, host, start=7200), background(office))
    assert (found.kind, found.direction, found.sources, found.targets) == ("beacon", "inbound", (ADDRESS,), (host,))


def test_one_beacon_ranks_first_among_200_hosts_that_poll(incidents_in):
    office = Office(seed=7, hosts=200, hours=4)
    host = office.workstations[41]
    calls = attacks.beacon(office, host, CONTROLLER, jitter=0.3)
    first, *others = incidents_in(calls, lookalikes.ntp(office), lookalikes.update_checks(office), leads=True)
    assert (first.kinds, first.sources, first.is_lead) == (("beacon",), (host,), False)
    assert all(other.is_lead for other in others)


def test_repeated_syns_are_not_even_a_lead(office, incidents_in):
    assert incidents_in(lookalikes.syn_retries(office), leads=True) == []


@pytest.mark.parametrize("period", [60, 300, 900])
def test_telemetry_from_one_host_is_silent(office, incidents_in, period):
    assert incidents_in(lookalikes.telemetry(office, period), background(office)) == []


@pytest.mark.parametrize("period", [30, 300])
def test_an_uptime_monitor_is_silent(office, incidents_in, period):
    assert incidents_in(lookalikes.uptime_monitor(office, period), everyday.mail(office)) == []


@pytest.mark.parametrize("relay", [relays.through_proxy, relays.through_nat], ids=lambda relay: relay.__name__)
def test_a_relay_that_carries_everyones_polling_is_silent(office, incidents_in, relay):
    assert incidents_in(relay(office, background(office) + lookalikes.long_polling(office))) == []


def test_a_domain_rule_covers_a_destination_that_only_dns_named(capture):
    lookup = [(0, ethernet(ip("10.0.0.2", "10.0.0.1", 17, udp(5000, 53, dns_query("c2.example.com")))))]
    reply = dns_reply("c2.example.com", answer="198.51.100.7")
    lookup += [(0.1, ethernet(ip("10.0.0.1", "10.0.0.2", 17, udp(53, 5000, reply))))]
    syns = [(1 + 5 * n, ethernet(ip("10.0.0.2", "198.51.100.7", 6, tcp(40000 + n, 4444, "S")))) for n in range(200)]
    path = capture(lookup + syns)
    assert redshank.analyze(path)[0].targets == ("198.51.100.7", "c2.example.com")
    assert redshank.analyze(path, settings=redshank.Settings(allow=(AllowRule(domain=("*.example.com",)),))) == []


def test_hosts_that_share_a_controller_do_not_vouch_for_it_and_are_one_incident(office, incidents_in):
    hosts = office.workstations[:4]
    beacons = [attacks.beacon(office, host, CONTROLLER, start=7200 + 600 * n) for n, host in enumerate(hosts)]
    [incident] = incidents_in(*beacons, background(office))
    assert set(incident.sources) == set(hosts)
