import math
from datetime import UTC, datetime

import polars.selectors as cs
import pytest

from tests.support.captures import START
from tests.support.conversations import Conversation
from tests.support.flows import meter, rows
from tests.support.headers import ICMP, ICMPV6, UDP, ethernet, icmp, ip


def script(text, server_port=80):
    """Packets a tenth of a second apart: ">S <SA" is a SYN and its answer, and P carries data."""
    talk = Conversation(server_port=server_port)
    return [
        (talk.up if step[0] == ">" else talk.down)(number / 10, step[1:], b"data" * ("P" in step))
        for number, step in enumerate(text.split())
    ]


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        (">S <SA >A >PA <PA >FA <A <FA >A", "SF"),
        (">S <SA >A >PA >R", "RSTO"),
        (">S <SA >A >PA <R <R", "RSTR"),
        (">S >S >S", "S0"),
        (">S <RA", "REJ"),
        (">S <SA >A", "S1"),
        (">S <SA >A >FA", "S2"),
        (">S <SA >A <FA", "S3"),
        (">S >R", "RSTOS0"),
        ("<SA <R", "RSTRH"),
        (">S >F", "SH"),
        ("<SA <FA", "SHR"),
        (">PA <A", "OTH"),
    ],
)
def test_a_connection_is_one_flow_in_zeeks_state(capture, steps, state):
    wanted = ("10.0.0.1", steps.count(">"), steps.count("<"), state)
    assert rows(capture(script(steps)), "src_ip", "src_packets", "dst_packets", "state") == [wanted]


@pytest.mark.parametrize(("steps", "state"), [(">S <SA >A >FA <FA >A", "SF"), (">S <SA >R", "RSTO"), (">S", "S0")])
def test_a_new_syn_on_the_same_ports_starts_another_flow(capture, steps, state):
    path = capture(script(steps) + Conversation().handshake(1, sequence=999))
    assert rows(path, "state", "end_reason") == [(state, "closed"), ("S1", "end of input")]


def test_a_long_connection_comes_in_linked_pieces_that_keep_its_direction(capture):
    talk = Conversation(client_port=1000, server_port=60000)
    later = [(talk.down if step % 2 == 0 else talk.up)(step * 100, "PA", bytes(step)) for step in range(1, 50)]
    path = capture([*talk.handshake(), *later, *talk.goodbye(5000)])
    pieces, whole = meter(path)[0], meter(path, active_seconds=10**6)[0]
    assert pieces.select("flow_id", "piece", "src_port", "end_reason").rows() == [
        (1, 0, 1000, "active"),
        (1, 1, 1000, "active"),
        (1, 2, 1000, "closed"),
    ]
    totals = cs.ends_with("packets", "bytes", "count")
    assert pieces.select(totals).sum().rows() == whole.select(totals).rows()


@pytest.mark.parametrize(
    ("steps", "server_port"),
    [("<SA >A >PA", 60000), ("<SA >S >A", 60000), ("<PA >A", 443), ("<A >PA", 8080), ("<PA >PA", 12345)],
)
def test_the_client_is_src_when_the_start_is_missing(capture, steps, server_port):
    assert rows(capture(script(steps, server_port)), "src_ip", "dst_port") == [("10.0.0.1", server_port)]


def test_an_echo_reply_belongs_to_the_host_that_asked(capture):
    path = capture([(0, ethernet(ip("10.0.0.2", "10.0.0.1", ICMP, icmp(0))))])
    assert rows(path, "src_ip", "src_port", "dst_packets") == [("10.0.0.1", 8, 1)]


def test_a_group_address_is_never_src(capture):
    advertisement = ethernet(ip("fe80::1", "ff02::1", ICMPV6, icmp(136)))
    offer = Conversation("255.255.255.255", "10.0.0.2", 68, 67, UDP).down(1, payload=b"offer")
    assert rows(capture([(0, advertisement), offer]), "src_ip") == [("fe80::1",), ("10.0.0.2",)]


@pytest.mark.parametrize(
    ("steps", "quiet", "flows"), [(">S", 59, 1), (">S", 61, 2), (">S <SA >A", 299, 1), (">S <SA >A", 301, 2)]
)
def test_idle_time_outs(capture, steps, quiet, flows):
    assert len(rows(capture([*script(steps), Conversation().down(quiet, "A")]), "state")) == flows


@pytest.mark.parametrize("times", [[0], [5, 3, 4, 1, 9, 2]], ids=["one packet", "out of order"])
def test_no_value_is_negative_or_not_a_number(capture, times):
    talk = Conversation()
    flows, _ = meter(capture([talk.up(time, "A") for time in times]))
    assert all(0 <= value < math.inf for value in flows.select(cs.numeric() - cs.starts_with("dns", "login")).row(0))
    assert (flows["end"][0] - flows["start"][0]).total_seconds() == max(times) - min(times)


@pytest.mark.parametrize("shift", [0, 86_400_000])
def test_every_column_of_a_flow_worked_out_on_paper(capture, shift):
    talk = Conversation()
    steps = [
        (talk.up, 0, "SEC", 0), (talk.down, 1, "SAE", 0), (talk.up, 2, "A", 0), (talk.up, 3, "PAU", 100),
        (talk.down, 4, "A", 200), (talk.down, 5, "PA", 400), (talk.up, 7, "A", 0), (talk.up, 8, "FA", 20),
        (talk.down, 9, "FA", 0), (talk.up, 10, "R", 0),
    ]  # fmt: skip
    flows, _ = meter(capture([send(shift + time, flags, bytes(size)) for send, time, flags, size in steps]))
    # Lengths are 40 40 140 40 60 40 and 40 240 440 40; gaps are 2 1 4 1 2 and 3 1 4.
    sides = {
        "ip": ("10.0.0.1", "10.0.0.2"), "port": (50000, 80), "packets": (6, 4), "bytes": (360, 760),
        "payload_bytes": (120, 600), "payload_packets": (2, 2), "flags": (0xFF, 0x5B),
        "fin_count": (1, 1), "syn_count": (1, 1), "rst_count": (1, 0), "psh_count": (1, 1), "ack_count": (4, 4),
        "urg_count": (1, 0), "ece_count": (1, 1), "cwr_count": (1, 0),
        "length_min": (40, 40), "length_max": (140, 440), "length_mean": (60, 190),
        "length_std": ((8000 / 6) ** 0.5, (110000 / 4) ** 0.5),
        "gap_min": (1, 1), "gap_max": (4, 4), "gap_mean": (2, 8 / 3), "gap_std": ((6 / 5) ** 0.5, (14 / 9) ** 0.5),
    }  # fmt: skip
    wanted = {
        f"{side}_{name}": pair[index] for name, pair in sides.items() for index, side in enumerate(["src", "dst"])
    }
    wanted |= {"proto": 6, "state": "SF", "end_reason": "closed", "flow_id": 1, "piece": 0, "oddities": 0}
    wanted |= {"handshake": False, "login_failures": None, "login_successes": None}
    wanted |= dict.fromkeys(["service", "server_name", "dns_query", "dns_type", "dns_rcode"])
    (flow,) = flows.drop("format_version").to_dicts()
    assert [flow.pop(end) for end in ("start", "end")] == [
        datetime.fromtimestamp(START + shift + t, UTC) for t in (0, 10)
    ]
    assert flow == pytest.approx(wanted)


def test_a_full_table_evicts_probes_before_a_conversation(capture):
    talk = Conversation()
    packets = talk.exchange()[:5]
    for number in range(500):
        time = 1 + number / 1000
        packets += [Conversation(client_port=1 + number).up(time, "S"), talk.up(time, "PA", b"more")]
    flows, ledger = meter(capture(packets), max_flows=16)
    assert flows.filter(src_port=talk.client_port)["src_packets"].to_list() == [503]
    assert (len(flows), ledger.losses.total()) == (501, 501 - 16)
