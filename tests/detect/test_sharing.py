"""Shares of the work, joined, give exactly what one engine gives."""

import json
from dataclasses import replace

import polars as pl
import pytest

from redshank.detect.engine import Engine
from redshank.detect.sharing import Share, joined
from redshank.lab.simulator import Office, Simulation, attacks, office_day
from redshank.pipeline.analysis import incidents_in, incidents_of, set_up
from redshank.pipeline.run import Run
from redshank.schema.addresses import ADDRESS
from redshank.schema.errors import UsageError
from redshank.schema.ledger import Ledger
from redshank.schema.settings import Settings


def alone_and_shared(paths, counts, **windows):
    """The incidents and leads of one engine and of each count of shares, and the evidence of the last shares."""
    settings = replace(Settings(), windows=replace(Settings().windows, **windows))
    run = Run(paths, settings)
    detectors, batches = set_up(run, (), None, ())
    batches = list(batches)
    results = [incidents_in(iter(batches), Engine(detectors, settings, run.ledger), run)]
    for count in counts:
        engines = [Engine(detectors, settings, Ledger(), Share(number + 1, count)) for number in range(count)]
        found = [list(engine.run_share(batches)) for engine in engines]
        results.append(incidents_of(joined(found, settings.windows.max_findings, Ledger()), engines[0], run))
    return results, found


def test_a_story_in_several_panes_is_the_same_in_two_shares_and_in_three(tmp_path):
    office_day(seed=3, hosts=8, hours=6).write(tmp_path / "day.pcap")
    (alone, two, three), found = alone_and_shared([tmp_path / "day.pcap"], (2, 3), pane_hours=2)
    assert len({kind for incident in alone for kind in incident.kinds}) >= 4
    assert two == three == alone
    assert sum(map(bool, found)) > 1


def test_the_ceiling_on_findings_holds_for_all_shares_together(tmp_path):
    office = Office(seed=1, hosts=8, hours=1)
    scans = [attacks.port_scan(office, each, [office.file_server], start=60) for each in office.workstations]
    Simulation(scans).write(tmp_path / "scans.pcap")
    (alone, shared), found = alone_and_shared([tmp_path / "scans.pcap"], (2,), max_findings=2)
    assert [len(each) for each in found] == [2, 2]
    assert shared == alone


def test_real_captures_are_the_same_in_shares(data):
    cases = json.loads((data / "traffic/truth.json").read_text())
    by_kind = {attack["kind"]: case for case in cases for attack in case["attacks"]}
    assert len(by_kind) >= 5
    for case in by_kind.values():
        (alone, two, three), _ = alone_and_shared([data / "traffic" / name for name in case["files"]], (2, 3))
        assert alone
        assert two == three == alone, case["name"]


def test_neighbouring_addresses_are_spread_evenly_and_always_alike():
    addresses = pl.DataFrame({"ip": pl.Series([(0xFFFF0A << 24) + n for n in range(3000)], dtype=ADDRESS)})
    held = addresses.select(Share(number, 3).holds("ip").alias(str(number)) for number in (1, 2, 3))
    assert (held.sum_horizontal() == 1).all()
    assert all(900 < size < 1100 for size in held.sum().row(0))
    assert held["1"].to_list() == [(ip * 0x9E3779B97F4A7C15 % 2**64 >> 32) % 3 == 0 for ip in addresses["ip"]]


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/999", "a/b"])
def test_a_share_that_cannot_be_is_refused(text):
    with pytest.raises(UsageError, match="is no share"):
        Share.parse(text)
