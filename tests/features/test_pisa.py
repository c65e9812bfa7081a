from collections import Counter, defaultdict
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

import redshank
from redshank.features.pisa import PISA_FEATURES, pisa_rows
from redshank.packets.decoder import Packets, decode
from redshank.pipeline.export import write_tables
from redshank.pipeline.run import start_run
from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.settings import MeterSettings
from redshank.sources.bins import BinMeter
from redshank.sources.pcap import read_frames
from tests.support.captures import START
from tests.support.headers import ICMP, TCP, UDP, arp, ethernet, icmp, ip, tcp, udp

A, B, C = "10.0.0.1", "10.0.0.2", "10.0.0.3"


def segment(src, src_port, dst, dst_port, flags, size=0, sequence=0):
    return ethernet(ip(src, dst, TCP, tcp(src_port, dst_port, flags, bytes(size), sequence)))


def seconds(column):
    return [(each - datetime.fromtimestamp(START, UTC)).total_seconds() for each in column]


def test_a_case_worked_on_paper(capture):
    packets = [
        (0.5, segment(A, 5000, B, 80, "SEC")),
        (0.6, segment(B, 80, A, 5000, "SA")),
        (0.7, segment(A, 5000, C, 80, "S")),
        (0.8, ethernet(ip(C, B, UDP, udp(53, 80, b"12")))),
        (0.9, arp(A, B)),
        (1.75, segment(A, 5000, B, 80, "APU", 10)),
        (2.0, segment(A, 5000, B, 80, "FA")),
        (2.5, segment(A, 5000, B, 80, "R")),
        (7.0, ethernet(ip(A, B, ICMP, icmp(8)))),
    ]
    rows = redshank.read_flows(capture(packets), features="pisa")
    assert rows.columns == ["bin", "start", "end", "src_ip", "dst_ip", *PISA_FEATURES, "format_version"]
    assert " ".join(PISA_FEATURES) == (
        "SPORT DPORT PROT NPKTS NBYTES NSYN NACK NRST NFIN NPUSH NURG NECN DUR SAMEAP1 SAMEAP2 SAMEA1 SAMEA2"
    )
    assert seconds(rows["bin"]) == [0, 0, 0, 0, 2, 6]
    assert rows.select("src_ip", "dst_ip", *PISA_FEATURES).rows() == [
        (A, B, 5000, 80, 6, 2, 90, 1, 1, 0, 0, 1, 1, 1, 1.25, 2, 2, 2, 2),
        (B, A, 80, 5000, 6, 1, 40, 1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1),
        (A, C, 5000, 80, 6, 1, 40, 1, 0, 0, 0, 0, 0, 0, 0, 2, 1, 2, 1),
        (C, B, 53, 80, 17, 1, 30, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 1, 2),
        (A, B, 5000, 80, 6, 2, 80, 0, 1, 1, 1, 0, 0, 0, 0.5, 1, 1, 1, 1),
        (A, B, 8, 0, 1, 1, 28, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1),
    ]


def random_segments(count=1500):
    """Few hosts and ports, so that connections close and reopen within a bin."""
    random = np.random.default_rng(0)
    for number, time in enumerate(np.sort(random.integers(0, 20_000, count)) / 1000):
        src, dst = (f"2001:db8::{host}" for host in 1 + random.permutation(4)[:2])
        flags = str(random.choice(["S", "SA", "A", "PA", "FA", "R", "AE", "AU"]))
        yield time, (src, int(random.integers(1, 3)), dst, int(random.integers(1, 3))), flags, number


def slow_twin(segments):
    flows = defaultdict(list)
    for time, key, flags, _ in segments:
        flows[time // 2 * 2, *key].append((time, flags))
    places = ((0, 1, 2), (0, 3, 4), (0, 1), (0, 3))
    shared = [Counter(tuple(key[at] for at in part) for key in flows) for part in places]
    for key, packets in flows.items():
        flags = [sum(letter in each for _, each in packets) for letter in "SARFPUE"]
        same = [counts[tuple(key[at] for at in part)] for counts, part in zip(shared, places, strict=True)]
        lasts = round(packets[-1][0] - packets[0][0], 6)
        yield key[0], key[1], key[3], key[2], key[4], 6, len(packets), 60 * len(packets), *flags, lasts, *same


@pytest.fixture
def busy(capture):
    return capture([(time, segment(*key, flags, 0, number)) for time, key, flags, number in random_segments()])


def test_the_meter_agrees_with_a_slow_twin(busy):
    rows = redshank.read_flows(busy, features="pisa")
    found = rows.select(pl.Series(seconds(rows["bin"])), "src_ip", "dst_ip", *PISA_FEATURES).rows()
    assert sorted(found) == sorted(slow_twin(random_segments()))


def metered(path, most_flows, size):
    run, ledger = start_run([path]), Ledger()
    whole = decode(read_frames(run.inputs), [run.inputs[0].account], MeterSettings())
    cut = (Packets(each.data, each.packets[at : at + size]) for each in whole for at in range(0, 1500, size))
    return pl.concat(pisa_rows(BinMeter(most_flows, ledger).run(cut))), ledger


@pytest.mark.parametrize("most_flows", [20, 1000])
def test_neither_batches_nor_a_full_table_lose_a_packet(busy, most_flows):
    rows, ledger = metered(busy, most_flows, 1500)
    assert rows.equals(metered(busy, most_flows, 7)[0])
    assert rows["NPKTS"].sum() == 1500
    assert bool(ledger.losses) == (most_flows == 20)


def test_a_late_packet_joins_the_open_bin_and_a_wild_time_does_not_stop_the_clock(capture):
    times = [1.9, 2.1, 1.95, 2.2, 90_000, 4.1, 6.1]
    packets = [(time, segment(A, 5000, B, 80, "A", 0, number)) for number, time in enumerate(times)]
    rows = redshank.read_flows(capture(packets), features="pisa").sort("bin")
    assert list(zip(seconds(rows["bin"]), rows["NPKTS"], strict=True)) == [(0, 1), (2, 3), (4, 1), (6, 1), (90_000, 1)]


def test_a_log_is_refused_unless_it_merely_lies_beside_captures(busy, tmp_path):
    write_tables(start_run([busy]), {"flows": tmp_path / "flows.csv"}, False)
    with pytest.raises(FileError, match=r"flows\.csv: the pisa features are counted from packets"):
        redshank.read_flows(tmp_path / "flows.csv", features="pisa")
    assert redshank.read_flows(tmp_path, features="pisa")["NPKTS"].sum() == 1500


def test_an_empty_capture_gives_the_columns(capture):
    assert redshank.read_flows(capture([]), features="pisa").shape == (0, 23)
