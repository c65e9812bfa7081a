"""Engines on a plain broker, in this process, through many closed panes."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl
import pytest

from redshank.detect.engine import Engine
from redshank.detect.registry import choose_detectors
from redshank.detect.sharing import Share
from redshank.lab.simulator import Office, Simulation, attacks
from redshank.pipeline.analysis import incidents_in
from redshank.pipeline.cluster.broker.access import Access, find_access
from redshank.pipeline.cluster.broker.subjects import data_subject
from redshank.pipeline.cluster.broker.wire import Stamp, pack_rows
from redshank.pipeline.cluster.engine.agreeing import marks_of
from redshank.pipeline.cluster.engine.feed import BrokerRun
from redshank.pipeline.cluster.engine.starting import run_engine
from redshank.pipeline.run import Run
from redshank.pipeline.watching.starting import WatchOptions
from redshank.respond.json_lines import json_line
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings, WatchSettings
from redshank.schema.tables import join_batches
from redshank.store import open_store
from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents
from redshank.store.sensors import find_sensor
from redshank.store.shares import news_for
from tests.support.clusters import until

SETTINGS = replace(Settings(), windows=replace(Settings().windows, pane_rows=300), watch=WatchSettings(0.1, 0.1, 0.001))
ONLY = ("port_scan", "host_sweep", "password_guessing")


def publish(broker, messages):
    async def send(client):
        for data in messages:
            await client.jetstream().publish(data_subject("only"), data)

    broker.run(send)


def drain(broker, location, share, flows):
    """Runs an engine until it has let go so many flows, and gives its ledger."""
    run = BrokerRun(find_access(broker.url, None), share, SETTINGS)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_engine, run, location, "team", WatchOptions(only=ONLY))
        try:
            until(lambda: run.ledger.flows >= flows or running.done(), 30)
        finally:
            run.stop.set()
    running.result()
    return run.ledger


def test_closed_panes_reach_the_leader_once_and_bad_messages_are_set_aside(broker, tmp_path):
    office = Office(seed=2, hosts=6, hours=1)
    scans = (
        attacks.port_scan(office, each, [office.file_server], ports=range(1, 200), rate=0.1)
        for each in office.workstations
    )
    Simulation(list(scans)).write(tmp_path / "scans.pcap")
    run = Run([tmp_path / "scans.pcap"], SETTINGS)
    flows = join_batches(list(run.batches()))["flows"].filter(pl.col("proto") == 6).sort("end")
    expected = incidents_in(iter([{"flows": flows}]), Engine(choose_detectors(ONLY), SETTINGS, run.ledger), run)
    location, second = str(tmp_path / "store"), Share(2, 2)

    def send(number, rows):
        publish(broker, [body.stamped(Stamp(1, number, 1 << 52)) for body in pack_rows("flows", rows)])

    send(1, flows[:400])
    drain(broker, location, second, 400)
    shutil.copytree(tmp_path / "store/checkpoints", tmp_path / "older")
    publish(broker, [b"junk", b"RS" + bytes(1_010_000)])
    send(2, pl.concat([flows[400:1000], flows[:1].with_columns(pl.col("dst_ip").shift())]))
    drain(broker, location, second, 600)
    shutil.copytree(tmp_path / "older", tmp_path / "store/checkpoints", dirs_exist_ok=True)  # as after a crash
    send(3, flows[1000:])
    drain(broker, location, second, len(flows) - 400)
    ledger = drain(broker, location, Share(1, 2), len(flows))

    assert ledger.accounts[0].skipped == {
        "from only, set aside: it is not a message of Redshank's": 1,
        "from only, set aside: it has over 1,000,000 bytes": 1,
    }
    assert ledger.losses == {"flows had no start, address or protocol": 1}
    with open_store(location) as store:
        stored = [json_line(each.incident) for each in list_incidents(store, Filter(leads=True), limit=None)]
        reports = news_for(store, "team", 2, 0, True)
    assert stored == list(map(json_line, expected))
    settled = [each for report in reports if report.is_settled for each in report.evidence]
    assert len(settled) == len(set(settled)) >= 3


def test_the_summary_counts_flows_that_still_wait_for_a_watermark(broker, tmp_path):
    office = Office(seed=2, hosts=6, hours=1)
    Simulation([attacks.port_scan(office, office.workstations[0], [office.file_server])]).write(tmp_path / "scan.pcap")
    flows = join_batches(list(Run([tmp_path / "scan.pcap"], SETTINGS).batches()))["flows"].filter(pl.col("proto") == 6)
    publish(broker, [body.stamped(Stamp(1, 1, 0)) for body in pack_rows("flows", flows[:50])])
    run = BrokerRun(find_access(broker.url, None), Share(), replace(SETTINGS, watch=WatchSettings(0.1, 0.1)))
    note = "judged, but not stored until the sensors' watermarks pass: 50 flows"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_engine, run, str(tmp_path / "store"), "team", WatchOptions(only=ONLY))
        try:
            until(lambda: note in run.ledger.notes or running.done(), 30)
        finally:
            run.stop.set()
    running.result()
    assert (run.ledger.flows, run.ledger.notes) == (50, [note])


def test_the_leader_reports_a_share_that_was_set_up_otherwise(broker, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("redshank.pipeline.watching.publisher.HEARTBEAT_SECONDS", 0)
    access, location = find_access(broker.url, None), str(tmp_path / "store")
    other = replace(SETTINGS, home_networks=("10.0.0.0/8",), watch=replace(SETTINGS.watch, look_seconds=0.2))
    runs = {BrokerRun(access, Share(1, 2), SETTINGS): ONLY, BrokerRun(access, Share(2, 2), other): ONLY[:2]}
    trouble = "cannot agree with engine 2/2: it differs in settings and --only, so incidents may be wrong or missing"
    with open_store(location) as store, ThreadPoolExecutor() as pool:
        running = [
            pool.submit(run_engine, run, location, "team", WatchOptions(only=only)) for run, only in runs.items()
        ]
        try:
            until(lambda: (leader := find_sensor(store, "team")) and trouble in leader.health["troubles"], 30)
        finally:
            for run in runs:
                run.stop.set()
    assert [each.result() for each in running] == [None, None]
    assert "it differs in settings and --only" in caplog.text


def test_rules_are_alike_wherever_they_lie_and_whatever_is_hidden_beside_them(tmp_path):
    def mark(folder, rule):
        (tmp_path / folder / ".git").mkdir(parents=True)
        (tmp_path / folder / ".git/index").write_text(folder)
        (tmp_path / folder / "list.txt").write_text(rule)
        return marks_of(Share(), SETTINGS, WatchOptions(rules=(tmp_path / folder,)))

    assert mark("a", "bad.example") == mark("b", "bad.example") != mark("c", "worse.example")


def test_a_sensors_credential_is_refused_at_once():
    with pytest.raises(UsageError, match="for the sensor 'north'"):
        BrokerRun(Access("tls://127.0.0.1:4222", "north"), Share(), SETTINGS)
