import pytest

from tests.support.flows import meter, rows
from tests.support.headers import UDP, ethernet, ip, udp

PACKET = ip("10.0.0.1", "10.0.0.2", UDP, udp(40000, 9999, b"payload"))


def test_a_routed_copy_is_skipped_and_accounted_for(capture):
    routed = PACKET[:8] + b"\x3f" + PACKET[9:]
    flows, ledger = meter(capture([(0, ethernet(PACKET)), (0.0001, ethernet(routed, vlans=[2]))]))
    assert flows["src_packets"].to_list() == [1]
    assert ledger.accounts[0].skipped == {"duplicate from a mirror port": 1}


@pytest.mark.parametrize(
    ("times", "broadcast", "settings"),
    [
        ([0, 0.2], False, {}),
        ([0, 0], False, {}),
        ([0, 0.0001], True, {}),
        ([copy / 10**4 for copy in range(10)], False, {}),
        ([0, 0.0001], False, {"duplicate_seconds": 0}),
    ],
    ids=["retransmission", "coarse clock", "relayed broadcast", "flood", "turned off"],
)
def test_other_repeats_are_counted(capture, times, broadcast, settings):
    path = capture([(time, ethernet(PACKET, broadcast=broadcast)) for time in times])
    assert rows(path, "src_packets", **settings) == [(len(times),)]
