import random

import polars as pl
import pytest

from redshank.schema.addresses import address_number, address_text
from redshank.schema.ledger import Ledger
from redshank.schema.protocols import ACK, FIN, ICMP, PSH, RST, SECOND, SYN, TCP, UDP
from redshank.schema.settings import Settings
from redshank.schema.tables import FLOW_DETAILS, FLOWS, conform, empty
from redshank.sources import joining
from redshank.sources.reading import Reading

CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 80)
WHOLE = SYN | ACK | PSH | FIN


def record(src, dst, start, seconds=0.0, flags=None, packets=1, proto=TCP, **more):
    times = {"start": round((1e9 + start) * SECOND), "end": round((1e9 + start + seconds) * SECOND)}
    ends = {"src_ip": address_number(src[0]), "src_port": src[1], "dst_ip": address_number(dst[0]), "dst_port": dst[1]}
    return (
        times | ends | {"proto": proto, "src_packets": packets, "src_bytes": 100 * packets, "src_flags": flags} | more
    )


def join(*records, cut=1000, columns=FLOWS):
    frame = conform(pl.DataFrame(records, schema=FLOWS), columns)
    return pl.concat(joining.join_directions(frame.iter_slices(cut), Reading(Settings(), Ledger())))


def told(flows):
    rows = flows.select("src_ip", "src_port", "src_packets", "dst_packets", "state").rows()
    return [((address_text(ip), port), *rest) for ip, port, *rest in rows]


def test_two_directions_make_one_flow_in_either_order():
    records = [record(CLIENT, SERVER, 0.1, 2, WHOLE, 5), record(SERVER, CLIENT, 0.2, 3, WHOLE, 7)]
    flows = join(*records, columns={**FLOWS, **FLOW_DETAILS})
    assert told(flows) == told(join(*records[::-1])) == [(CLIENT, 5, 7, "SF")]
    assert flows.select("src_bytes", "dst_bytes", "src_payload_bytes").row(0) == (500, 700, None)
    assert (flows["end"] - flows["start"]).item().total_seconds() == 3.2 - 0.1


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([record(CLIENT, SERVER, 0.1, flags=SYN)], (CLIENT, 1, 0, "S0")),
        ([record(SERVER, CLIENT, 0.1, flags=SYN)], (SERVER, 1, 0, "S0")),
        ([record(SERVER, CLIENT, 0.1, flags=SYN | ACK)], (CLIENT, 0, 1, "OTH")),
        ([record(SERVER, CLIENT, 0.1, proto=UDP)], (CLIENT, 0, 1, "SHR")),
        ([record(SERVER, ("224.0.0.251", 40000), 0.1, proto=UDP)], (SERVER, 1, 0, "S0")),
        ([record(CLIENT, SERVER, 0.1, flags=RST | ACK), record(SERVER, CLIENT, 0.1, flags=SYN)], (SERVER, 1, 1, "REJ")),
        ([record(SERVER, CLIENT, 0.1, 1, WHOLE), record(CLIENT, SERVER, 0.2, 1, WHOLE)], (SERVER, 1, 1, "SF")),
        ([record(SERVER, CLIENT, 0.1, 1, WHOLE), record(CLIENT, SERVER, 0.1, 1, WHOLE)], (CLIENT, 1, 1, "SF")),
        ([record(SERVER, CLIENT, 0, 9, WHOLE), record(CLIENT, SERVER, 3, 9, WHOLE)], (CLIENT, 1, 1, "SF")),
        ([record(SERVER, CLIENT, 0.1), record(CLIENT, SERVER, 0.2)], (CLIENT, 1, 1, None)),
    ],
)
def test_src_is_the_side_that_opened(records, expected):
    assert told(join(*records)) == [expected]


@pytest.mark.parametrize("request_ports", [(8, 0), (0, 8 * 256), (8 * 256, 0)])
def test_a_ping_joins_its_reply(request_ports):
    reply = record((SERVER[0], 0), (CLIENT[0], 0), 0.1, proto=ICMP)
    flows = join(reply, record((CLIENT[0], request_ports[0]), (SERVER[0], request_ports[1]), 0.1, proto=ICMP))
    assert told(flows) == [((CLIENT[0], 8), 1, 1, "OTH")]
    assert flows.select("dst_port", "src_flags").row(0) == (0, None)


def test_ports_used_again_make_another_flow():
    refused = [record(CLIENT, SERVER, 0.1, flags=SYN), record(SERVER, CLIENT, 0.2, flags=RST | ACK)]
    served = [record(CLIENT, SERVER, 1.1, 1, WHOLE, 4), record(SERVER, CLIENT, 1.2, 1, WHOLE, 3)]
    last_ack = record(CLIENT, SERVER, 2.3, flags=ACK)
    assert told(join(*served, last_ack, *refused)) == [(CLIENT, 1, 1, "REJ"), (CLIENT, 5, 3, "SF")]
    assert len(join(record(CLIENT, SERVER, 0.1, proto=UDP), record(CLIENT, SERVER, 99, proto=UDP))) == 2


def test_pieces_of_a_long_flow_pair_up_and_keep_their_direction():
    first = [record(SERVER, CLIENT, 0.1, 1799, SYN | ACK | PSH, 2), record(CLIENT, SERVER, 0.2, 1800, SYN | ACK | PSH)]
    second = [record(CLIENT, SERVER, 1800.3, 1799, ACK, 3), record(SERVER, CLIENT, 1799.9, 1800, ACK, 4)]
    flows = join(*first, *second)
    assert told(flows) == [(SERVER, 2, 1, "S1"), (SERVER, 4, 3, "S1")]
    assert flows["piece"].to_list() == [0, 1]


def test_two_way_records_and_empty_input_pass():
    assert told(join(record(SERVER, CLIENT, 0, dst_packets=0))) == [(SERVER, 1, 0, None)]
    assert not list(joining.join_directions([empty(FLOWS)], Reading(Settings(), Ledger())))


def shuffled_conversations():
    jitter = random.Random(1)
    sides = [(("10.0.0.1", 40000 + second), SERVER, second + 0.5) for second in range(0, 6000, 10)]
    records = [record(*ends, time, 1, WHOLE) for src, dst, time in sides for ends in ((src, dst), (dst, src))]
    return sorted(records, key=lambda row: row["end"] + jitter.uniform(0, 300) * SECOND)


def test_directions_meet_across_blocks_wherever_frames_are_cut(monkeypatch):
    monkeypatch.setattr(joining, "BLOCK_ROWS", 100)
    flows = join(*shuffled_conversations(), cut=7)
    assert flows["state"].to_list() == ["SF"] * 600
    assert flows.equals(join(*shuffled_conversations(), cut=5000))


def test_the_ceiling_on_waiting_records_loses_no_packet(monkeypatch):
    monkeypatch.setattr(joining, "BLOCK_ROWS", 100)
    monkeypatch.setattr(joining, "MAX_WAITING", 5)
    flows = join(*shuffled_conversations())
    assert len(flows) > 600
    assert flows["src_packets"].sum() == flows["dst_packets"].sum() == 600
