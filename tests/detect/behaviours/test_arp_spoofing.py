import pytest

import redshank
from tests.support.claims import EVERYONE, datagram, lease, lookup, reply, request

ROUTER, VICTIM, OTHER = (
    ("00:11:11:00:00:01", "10.0.0.1"),
    ("00:22:22:00:00:07", "10.0.0.7"),
    ("00:33:33:00:00:66", "10.0.0.66"),
)
POSING, FAR = (OTHER[0], ROUTER[1]), "203.0.113.9"
OWNER_SEEN, OTHER_SEEN = lookup(0, VICTIM, ROUTER), lookup(1, OTHER, VICTIM)
OWNER_ALIVE = [each for time in range(5, 200, 25) for each in lookup(time + 0.5, ROUTER, VICTIM)]


def every(seconds, count, make, *arguments, start=10):
    return [make(start + seconds * number, *arguments) for number in range(count)]


def rerouted(time):
    return [datagram(2, *VICTIM, FAR, ROUTER[0]), datagram(time, *VICTIM, FAR, OTHER[0])]


TO_VICTIM = (*POSING, VICTIM[1], VICTIM[0])
ATTACKS = {
    "one way": OWNER_SEEN + every(2, 5, reply, *TO_VICTIM),
    "slowly": OWNER_SEEN + every(30, 4, reply, *TO_VICTIM),
    "two ways, no owner seen": every(10, 10, reply, *TO_VICTIM)
    + every(10, 10, reply, OTHER[0], VICTIM[1], ROUTER[1], ROUTER[0]),
    "one way, no owner seen": every(2, 20, reply, *TO_VICTIM),
    "once, and it worked": [reply(10, *TO_VICTIM), *rerouted(12)],
    "then a clean-up": OWNER_SEEN
    + every(1, 9, reply, *TO_VICTIM)
    + every(1, 5, reply, *ROUTER, VICTIM[1], VICTIM[0], start=20),
    "forged requests": OWNER_ALIVE + OTHER_SEEN + every(10, 18, request, *TO_VICTIM),
    "broadcast replies": OWNER_SEEN + OTHER_SEEN + every(2, 20, reply, *POSING, "0.0.0.0", EVERYONE),
    "announcements": OWNER_SEEN + every(1, 40, request, *POSING, ROUTER[1]),
    "announcements, owner seen only as a route": rerouted(12) + OTHER_SEEN + every(1, 20, request, *POSING, ROUTER[1]),
}
HONEST = {
    "a change of lease": OWNER_SEEN
    + lease(100, OTHER[0], VICTIM[1], "new")
    + every(1, 3, request, OTHER[0], "0.0.0.0", VICTIM[1], start=101)
    + every(2, 3, request, OTHER[0], VICTIM[1], VICTIM[1], start=105),
    "a replaced router": OWNER_SEEN
    + every(1, 3, request, *POSING, ROUTER[1])
    + lookup(14, VICTIM, POSING)
    + rerouted(15),
    "a fail-over": OWNER_SEEN
    + OTHER_SEEN
    + rerouted(11)
    + every(0.2, 5, request, *POSING, ROUTER[1])
    + every(5, 2, reply, *POSING, ROUTER[1], EVERYONE)
    + every(60, 50, request, *POSING, ROUTER[1], start=70),
    "a virtual router": OWNER_SEEN + every(1, 60, reply, "00:00:0c:07:ac:01", ROUTER[1], ROUTER[1], EVERYONE),
    "proxy ARP": [
        each
        for host in range(100, 140)
        for time in range(5)
        for each in lookup(host + time, VICTIM, (ROUTER[0], f"10.0.0.{host}"))
    ],
    "a repeater": OTHER_SEEN
    + every(5, 50, request, *VICTIM, VICTIM[1])
    + every(5, 50, request, OTHER[0], VICTIM[1], VICTIM[1], start=10.01),
    "a sleep proxy": OTHER_SEEN
    + every(600, 20, request, *VICTIM, VICTIM[1])
    + [
        each for nap in range(20) for each in every(1, 3, request, OTHER[0], VICTIM[1], VICTIM[1], start=20 + 600 * nap)
    ],
    "a bond": OWNER_SEEN + every(10, 20, reply, "00:11:11:00:00:02", ROUTER[1], VICTIM[1], VICTIM[0]),
    "a duplicate address": every(2, 99, request, *POSING, ROUTER[1])
    + every(2, 99, request, *ROUTER, ROUTER[1], start=11),
}


@pytest.fixture
def analyse(capture):
    return lambda packets: redshank.analyze(capture(sorted(packets)), only=["arp_spoofing"])


@pytest.mark.parametrize("style", ATTACKS)
def test_the_forger_alone_is_blamed(analyse, style):
    [incident] = analyse(ATTACKS[style])
    assert incident.sources == (OTHER[0],)
    assert ROUTER[1] in incident.targets
    assert set(incident.targets) <= {ROUTER[1], VICTIM[1]}


@pytest.mark.parametrize("scene", HONEST)
def test_honest_changes_raise_nothing(analyse, scene):
    assert analyse(HONEST[scene]) == []


def test_a_real_attack(data):
    [incident] = redshank.analyze(data / "traffic/scenarios/arpspoof-ppa/arppoison.pcapng")
    assert (incident.sources, incident.targets) == (("00:25:b3:bf:91:ee",), ("172.16.0.1", "172.16.0.107"))
    assert incident.evidence[0].techniques == ("T1557.002",)
