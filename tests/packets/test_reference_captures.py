"""Real captures against what tshark, Zeek and the Community ID specification say of them."""

import json
from collections import Counter
from decimal import Decimal
from threading import Event

import polars as pl
import pytest

import redshank
from redshank.packets.community_id import community_ids
from redshank.schema.addresses import ADDRESS, address_number
from redshank.sources.inputs import Input
from redshank.sources.pcap import read_frames
from tests.support.flows import COUNTS, ENDPOINTS, meter

TUNNEL_SERVICES = {"geneve", "gtpv1", "teredo", "vxlan"}
OUTER_FLOW = "a tunnel gives only its inner flows"
TURNED = "a lone reply is turned round, so that src is the client"
FILTERED = "this baseline was made with a filter that drops the connection after its handshake"
CLOSING = "Zeek forgets a half-closed connection after 5 s, and sees its last packets as others"
# By capture and Zeek's originator port: the reason, and our states for the same originator.
DIFFERENCES = {
    ("app/smtp.pcap", 1470): (FILTERED, ["SF"]),
    ("app/smtp.pcap", 49648): (FILTERED, ["S1"]),
    ("app/wikipedia.pcap", 80): (TURNED, []),
    ("encap/Teredo.pcap", 1576): (CLOSING, ["RSTO", "RSTRH"]),
    ("encap/Teredo.pcap", 1577): (CLOSING, ["RSTRH", "SF"]),
    ("encap/Teredo.pcap", 1920): ("Zeek ends a DNS flow after 10 s of quiet", ["SF"]),
    ("encap/Teredo.pcap", 3797): (OUTER_FLOW, []),
    ("encap/Teredo.pcap", 134): (TURNED, []),
    ("encap/gtp1_gn_normal_incl_fragmentation.pcap", 1923): ("four incomplete datagrams count too", ["SF"]),
    ("ip/sctp.pcap", 0): ("Zeek does not read SCTP's ports", []),
    ("link/pppoe.pcap", 134): (TURNED, []),
    ("link/pppoe.pcap", 547): (TURNED, []),
}


@pytest.fixture(scope="module")
def expected(data):
    return {
        data / "formats" / name: facts
        for name, facts in json.loads((data / "formats/expected.json").read_text()).items()
    }


def five_tuple(proto, src_ip, src_port, dst_ip, dst_port):
    return proto, *sorted([(src_ip, src_port), (dst_ip, dst_port)])


def test_simple_captures_have_tsharks_packets_and_bytes(expected):
    simple = {path: facts for path, facts in expected.items() if facts["simple"]}
    assert len(simple) > 60
    for path, facts in simple.items():
        flows = redshank.read_flows(path).filter(pl.col("proto").is_in([6, 17]))
        packets = Counter()
        for *endpoints, sent, received in flows.select(*ENDPOINTS, *COUNTS[:2]).rows():
            packets[five_tuple(*endpoints)] += sent + received
        assert packets == {five_tuple(*row[:5]): row[5] for row in facts["tuples"]}, path
        assert flows["src_bytes"].sum() + flows["dst_bytes"].sum() == facts["ip_bytes"], path


def test_every_capture_has_tsharks_packet_count_and_times(expected):
    for path, facts in expected.items():
        source = Input(path, Event())
        times = [time for batch in read_frames([source]) for time in batch.frames["time"].tolist()]
        assert (len(times), source.account.warnings) == (facts["packets"], []), path
        if source.account.remarks:  # some packets have no time, or one beyond the year 2242
            assert path.parent.name == "pcapng"
        elif times:
            wanted = [Decimal(facts[end]) * 10**6 for end in ("first_ts", "last_ts")]
            assert [min(times), max(times)] == pytest.approx([int(time) for time in wanted], abs=1), path


def zeek_connections(log):
    lines = [line.split("\t") for line in log.read_text().splitlines()]
    names = next((line[1:] for line in lines if line[0] == "#fields"), [])
    names = [name.replace("id.", "").replace("id_", "") for name in names]
    records = [dict(zip(names, line, strict=True)) for line in lines if "conn_state" in names and line[0][0] != "#"]
    connections = {}
    for record in records:
        if record["service"] not in TUNNEL_SERVICES:
            counts = (int(record[name]) for name in ("orig_pkts", "resp_pkts", "orig_ip_bytes", "resp_ip_bytes"))
            key = record["orig_h"], int(record["orig_p"]), record["resp_h"], int(record["resp_p"])
            connections.setdefault(key, []).append((record["conn_state"], *counts))
    return connections


def test_states_directions_and_counts_are_zeeks_but_for_the_listed_differences(data):
    agreed, differences = 0, {}
    for log in sorted(data.glob("formats/*/*.zeek-conn.log")):
        path = log.with_name(log.name.removesuffix(".zeek-conn.log"))
        ours = meter(path)[0].select(*ENDPOINTS[1:], "state", *COUNTS).rows()
        for key, theirs in zeek_connections(log).items():
            same = sorted(row[4:] for row in ours if row[:4] == key)
            if same == sorted(theirs):
                agreed += 1
            else:
                differences[f"{path.parent.name}/{path.name}", key[1]] = [row[0] for row in same]
    assert differences == {key: states for key, (_, states) in DIFFERENCES.items()}
    assert agreed > 100


@pytest.mark.parametrize(("baseline", "seed"), [("deflt", 0), ("seed1", 1)])
def test_community_ids_equal_the_reference(data, baseline, seed):
    reference = pl.read_json(data / f"formats/community_id/baseline_{baseline}.json")
    addresses = {
        f"{side}_ip": pl.Series(list(map(address_number, reference[name])), dtype=ADDRESS)
        for side, name in (("src", "saddr"), ("dst", "daddr"))
    }
    flows = reference.select("proto", src_port="sport", dst_port="dport", **addresses)
    assert community_ids(flows, seed).to_list() == reference["communityid"].to_list()


def test_flows_of_the_reference_captures_have_the_reference_ids(data):
    folder = data / "formats/community_id"
    flows = redshank.read_flows(sorted(folder.glob("*.pcap")), community_id=True)
    assert set(flows["community_id"]) == set(pl.read_json(folder / "baseline_deflt.json")["communityid"])


def test_a_reordered_handshake_has_zeeks_direction_and_id(data):
    flows = redshank.read_flows(data / "formats/tcp/handshake-reorder.pcap", community_id=True)
    assert flows.select("src_port", "community_id").rows() == [(59856, "1:yvyB8h+3dnggTZW0UEITWCst97w=")]
