import pytest

from redshank.lab.simulator import Office, Simulation, attacks, everyday, relays
from redshank.lab.simulator.sites import Sites
from redshank.pipeline.analysis import find_incidents
from redshank.pipeline.run import Run
from redshank.schema.settings import RelaySettings, Settings
from tests.support.lookups import BASE32, RESOLVER, TXT, addresses, evidence_from, lookups, texts

GATEWAY = "198.51.100.2"
CONTROLLER = Sites(["rare.example"], "203.0.113.9")
TUNNEL = [f"{label}.evil.com" for label in texts(100, BASE32, 60)]
DEEDS = {
    "beacon": lambda office, host: attacks.beacon(office, host, CONTROLLER, period=20, start=4000),
    "exfiltration": lambda office, host: attacks.exfiltration(
        office, host, CONTROLLER, megabytes=60, start=4000, port=4444
    ),
    "dns_tunnel": attacks.dns_tunnel,
    "generated_domains": lambda office, host: attacks.generated_domains(office, host, registered=0),
}


@pytest.fixture
def office():
    return Office(seed=5, hosts=14, hours=2)


@pytest.fixture
def notes_on(tmp_path):
    def analyse(scene):
        Simulation([scene]).write(tmp_path / "scene.pcap")
        run = Run([tmp_path / "scene.pcap"], Settings())
        assert find_incidents(run) == []
        return [note for note in run.ledger.notes if "clients" in note]

    return analyse


def test_the_summary_names_the_relays_and_no_others(notes_on, office):
    day, start = everyday.browsing(office), f"not blamed for their clients: resolver {office.resolver}"
    assert notes_on(day) == [start]
    assert notes_on(relays.through_proxy(office, day)) == [f"{start}; proxy {office.proxy}"]
    assert notes_on(relays.through_nat(office, day)) == [f"{start}; gateway {GATEWAY}"]


@pytest.mark.parametrize("kind", DEEDS)
def test_a_deed_seen_on_both_sides_of_a_gateway_blames_the_client(evidence_in, office, kind):
    client = office.workstations[0]
    evidence = evidence_in(relays.through_nat(office, everyday.browsing(office) + DEEDS[kind](office, client)))
    assert (evidence.kind, evidence.actor) == (kind, client)


@pytest.mark.parametrize("infected", [1, 2])
def test_a_beacon_through_the_proxy_blames_the_clients(incidents_in, office, infected):
    clients = office.workstations[:infected]
    day = sum((DEEDS["beacon"](office, client) for client in clients), everyday.browsing(office))
    [incident] = incidents_in(relays.through_proxy(office, day))
    assert set(incident.sources) == set(clients)


def test_the_deeds_of_unseen_clients_stay_apart(incidents_in, office):
    scenes = (
        DEEDS[kind](office, host) for kind, host in zip(("beacon", "dns_tunnel"), office.workstations, strict=False)
    )
    day = relays.through_nat(office, sum(scenes, everyday.browsing(office)), inside=False)
    incidents = incidents_in(day, settings=Settings(relays=RelaySettings(gateways=(GATEWAY,))))
    assert sorted(each.kinds for each in incidents) == [("beacon",), ("dns_tunnel",)]
    assert all(each.title.startswith(f"A client of gateway {GATEWAY} ") for each in incidents)


def test_a_gateway_seen_from_outside_only_is_known_by_its_breadth(notes_on):
    office = Office(seed=5, hosts=150, hours=1)
    day = relays.through_nat(office, everyday.browsing(office), inside=False)
    assert notes_on(day) == [f"not blamed for their clients: gateway {GATEWAY}"]


def test_a_resolver_is_known_by_its_fan_out():
    recursion = [lookups(["www.acme.com"], client=RESOLVER, server=server) for server in addresses(40)]
    [evidence] = evidence_from(*recursion, lookups(TUNNEL, TXT, client=RESOLVER, server="203.0.113.9"))
    assert (evidence.is_relayed, evidence.actor) == (True, f"A client of resolver {RESOLVER}")


def test_a_resolver_that_rewrites_names_is_not_blamed():
    shortened = [name[1:] for name in TUNNEL]
    [evidence] = evidence_from(lookups(TUNNEL, TXT), lookups(shortened, client=RESOLVER, server="203.0.113.9"))
    assert evidence.actor == "10.0.0.7"


def test_a_hunt_for_open_resolvers_does_not_make_a_resolver():
    probes = [
        lookups(["www.acme.com"], rcode=None if at % 5 else 0, server=server)
        for at, server in enumerate(addresses(200))
    ]
    [evidence] = evidence_from(*probes, lookups(TUNNEL, TXT))
    assert not evidence.is_relayed
