import pytest

import redshank
from tests.support.conversations import Conversation
from tests.support.headers import UDP, ethernet, ip, udp


@pytest.fixture
def analyse(capture):
    return lambda packets: redshank.analyze(capture(packets), only=["malformed"], leads=True)


def teardrop(time, source, port=40000):
    parts = [ip(source, "10.0.0.2", UDP, udp(port, 9999, bytes(32)), time, more=True)]
    parts.append(ip(source, "10.0.0.2", UDP, bytes(4), time, offset=24))
    return [(time, ethernet(each)) for each in parts]


def test_overlapping_fragments(analyse):
    [incident] = analyse([each for time in range(5) for each in teardrop(time, "10.0.0.1")])
    assert (incident.sources, incident.targets, incident.is_lead) == (("10.0.0.1",), ("10.0.0.2",), False)
    assert "overlapping fragments; no handshake proves" in incident.evidence[0].summary


def test_a_land_attack_blames_nobody(analyse):
    talk = Conversation("10.0.0.2", "10.0.0.2", 139, 139)
    [incident] = analyse([talk.up(time, "S") for time in range(3)])
    assert (incident.sources, incident.targets, incident.is_lead) == ((), ("10.0.0.2",), False)


def test_the_side_that_sent_them_is_blamed(analyse):
    talk = Conversation()
    [incident] = analyse(talk.handshake() + [talk.down(time, "SFA") for time in range(1, 5)])
    assert incident.sources == (talk.server,)


@pytest.mark.parametrize(
    "packets",
    [
        [Conversation().up(0, "SF")],
        [Conversation("127.0.0.1", "127.0.0.1", 99, 99, sent=time).up(time, "S") for time in range(5)],
        [Conversation(server_port=port).up(port, flags) for port, flags in enumerate(["F", "", "FPU"] * 9, 1)],
        [each for time in range(100) for each in teardrop(time, f"203.0.113.{time % 20}")],
    ],
    ids=["one damaged packet", "loopback", "stealth scans", "a crowd"],
)
def test_these_are_not_raised(analyse, packets):
    assert [each for each in analyse(packets) if not each.is_lead] == []
