import pytest

from tests.support.conversations import Conversation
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
        ([0, 0.0001], True, {}),
        ([copy / 10**4 for copy in range(10)], False, {}),
        ([0, 0.0001], False, {"duplicate_seconds": 0}),
    ],
    ids=["retransmission", "relayed broadcast", "flood", "turned off"],
)
def test_other_repeats_are_counted(capture, times, broadcast, settings):
    path = capture([(time, ethernet(PACKET, broadcast=broadcast)) for time in times])
    assert rows(path, "src_packets", **settings) == [(len(times),)]


@pytest.mark.parametrize("delay", [0, 0.00002])
def test_a_capture_with_every_packet_doubled_reads_as_the_original(capture, delay):
    frames = [ethernet(ip("10.0.0.1", "10.0.0.2", 17, udp(5, 7), n), broadcast=n % 5 == 0) for n in range(200)]
    doubled = [(n + copy * delay, frame) for n, frame in enumerate(frames) for copy in (0, 1)]
    assert rows(capture(doubled), "src_packets") == [(200,)]


def test_a_rare_repeat_on_a_path_that_is_not_mirrored_is_counted(capture):
    frames = [ethernet(ip("10.0.0.1", "10.0.0.2", 17, udp(5, 7), min(n, 98))) for n in range(100)]
    assert rows(capture([(n / 10_000, frame) for n, frame in enumerate(frames)]), "src_packets") == [(100,)]


def test_a_scan_whose_ip_id_counts_up_with_its_port_has_no_copies(capture):
    probes = [ethernet(ip("10.0.0.7", "10.0.0.9", UDP, udp(40000, port), ident=port)) for port in range(1, 501)]
    flows, _ = meter(capture([(number / 10**6, probe) for number, probe in enumerate(probes)]))
    assert len(flows) == 500


def test_copies_that_are_given_back_leave_no_input_with_more_used_than_read(capture):
    packet = Conversation().up(0, "S")
    flows, ledger = meter(*(capture([packet], f"{number}.pcap") for number in range(4)))
    assert flows["src_packets"].to_list() == [4]
    assert [(account.read, dict(account.skipped)) for account in ledger.accounts] == [(1, {})] * 4
