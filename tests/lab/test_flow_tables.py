"""A simulation's flow table is what the meter makes of its capture."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import redshank
from redshank.lab.simulator import Simulation, attacks, backbone, everyday, lookalikes, office_day
from redshank.lab.simulator.conversations import conversations
from redshank.lab.simulator.simulation import harmless

ENDS = ["src_ip", "src_port", "dst_ip", "dst_port", "proto"]
COUNTS = pl.col("^.*_(bytes|packets)$")


def both(simulation, folder):
    simulation.write(folder / "simulated.pcap")
    direct = simulation.flows()
    metered = redshank.read_flows(folder / "simulated.pcap").select(direct.columns)
    # IPv6 has no packet id, so the meter takes some of a stream's datagrams, all zeros, for duplicates.
    is_ipv6_stream = pl.col("src_ip").str.contains(":") & (pl.col("dst_port") == 3478)
    return tuple(flows.filter(~is_ipv6_stream).sort(*ENDS, "start") for flows in (direct, metered))


def simple(flows, direct):
    """Without the ports that chance gave to two conversations in a row."""
    soon_again = (pl.col("start") - pl.col("end").shift()).over(ENDS).dt.total_seconds() < 60
    return flows.join(direct.filter(soon_again), ENDS, how="anti", maintain_order="left")


@pytest.mark.parametrize(
    "simulate", [lambda: office_day(3, hosts=6, hours=2), lambda: backbone(1, 3000, 30_000)], ids=["office", "backbone"]
)
def test_flows_equal_the_metered_capture(simulate, tmp_path):
    direct, metered = both(simulate(), tmp_path)
    assert len(simple(direct, direct)) > 0.97 * len(direct) > 2000
    assert_frame_equal(simple(direct, direct), simple(metered, direct))
    assert_frame_equal(direct.select(COUNTS.sum()), metered.select(COUNTS.sum()))


def test_odd_packets_give_the_same_flows_too(office, tmp_path):
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server], style="fin")
    assert_frame_equal(*both(Simulation([scan, lookalikes.backscatter(office, seconds=5)]), tmp_path))


def test_a_long_flow_comes_in_pieces(office, tmp_path):
    talk = {"exchanges": 500, "request_bytes": 90, "response_bytes": 5000, "pause": 10, "server_port": 22}
    session = harmless(conversations(office.rng, office.someone(), office.file_server, **talk))
    direct, metered = both(Simulation([session]), tmp_path)
    assert direct["state"].to_list() == ["S1", "S1", "SF"]
    assert_frame_equal(direct.drop(COUNTS, "start", "end"), metered.drop(COUNTS, "start", "end"))
    assert_frame_equal(direct.select(COUNTS.cast(float)), metered.select(COUNTS.cast(float)), rel_tol=0.02)
    assert (direct["end"] - metered["end"]).abs().max().total_seconds() < 30


def test_arp_makes_no_flows(office):
    assert Simulation([everyday.arp(office)]).flows().is_empty()


def test_the_flow_file_is_analysed(office, tmp_path):
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server])
    written = Simulation([everyday.browsing(office), scan]).write_flows(path := tmp_path / "flows.parquet")
    assert len(redshank.read_flows(path)) == written
    assert [list(incident.sources) for incident in redshank.analyze(path)] == [[office.workstations[0]]]
