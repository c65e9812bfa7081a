import pytest

from tests.support.conversations import Conversation
from tests.support.dialogues import LOGINS, ssh
from tests.support.flows import rows

VERDICT = ("login_failures", "login_successes")


@pytest.mark.parametrize("service", LOGINS)
@pytest.mark.parametrize(("failures", "successes"), [(0, 1), (2, 1), (100, 0), (0, 0)])
def test_refusals_and_successes_are_counted(capture, service, failures, successes):
    opening, refused, accepted = LOGINS[service]
    path = capture(Conversation(server_port=9999).dialogue(opening + refused * failures + accepted * successes))
    verdict = (failures, successes) if failures or successes else (None, None)
    assert rows(path, "service", *VERDICT) == [(service, *verdict)]


def test_a_refusal_that_is_sent_again_counts_once(capture):
    opening, refused, _ = LOGINS["ssh"]
    packets = Conversation().dialogue(opening + refused)
    assert rows(capture([*packets, (5, packets[-1][1])]), *VERDICT) == [(1, 0)]


@pytest.mark.parametrize(
    "turns",
    [
        [("down", b"SSH-2.0-x\r\n"), *[(way, bytes(size)) for size in (44, 52, 52, 28) for way in ("up", "down")]],
        LOGINS["ssh"][0] + ssh(52, 700, 44, 108, 400),  # the success came in one segment with what followed it
    ],
)
def test_ssh_has_no_verdict_where_it_is_not_sure(capture, turns):
    assert rows(capture(Conversation().dialogue(turns)), *VERDICT) == [(None, None)]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("formats/app/ssh-single-conn.pcap", (1, 1)),
        ("formats/app/ftp-ipv4.pcap", (0, 1)),
        ("traffic/scenarios/ssh-hydra-1_tasks/hydra-1_tasks.pcap", (5, 0)),
        ("traffic/scenarios/ftp-crack/ftp-crack.pcap.gz", (1, 0)),
    ],
)
def test_real_logins(data, name, verdict):
    assert set(rows(data / name, *VERDICT)) - {(None, None)} == {verdict}
