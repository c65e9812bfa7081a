import resource
from datetime import timedelta

import polars as pl
import pytest

from redshank import read_flows
from redshank.respond.flow_files import publish
from redshank.schema.addresses import address_number
from redshank.schema.findings import Traffic
from redshank.schema.span import Span
from redshank.store import StoreError
from redshank.store.flows import searching, writing
from redshank.store.flows.parts import Part
from redshank.store.flows.searching import flows_behind, flows_of_host
from redshank.store.flows.writing import FlowWriter
from redshank.store.retention import apply_retention
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.stored_flows import flow_files, steady_flows, store_flows, stored_flows

FLOWS = steady_flows(9000)


def test_small_parts_become_one_ordinary_flow_file_for_each_hour(sqlite_store):
    assert store_flows(sqlite_store, *FLOWS.iter_slices(1000)) == len(FLOWS)
    assert [path.parent.name for path in flow_files(sqlite_store)] == [f"2024-05-01T0{hour}" for hour in range(3)]
    expected = publish(FLOWS)
    assert read_flows(sqlite_store.folder / "flows")[expected.columns].equals(expected)


def test_a_replay_stores_nothing_twice_wherever_it_is_cut(sqlite_store):
    flows = pl.concat([FLOWS[:4000], FLOWS[3999:4000], FLOWS[3999:5000]])  # a log may hold the same line three times
    store_flows(sqlite_store, flows[:4001])
    assert store_flows(sqlite_store, *flows[3000:].iter_slices(500)) == len(flows) - 4001
    assert store_flows(sqlite_store, flows, origin="a copy") == 0
    assert stored_flows(sqlite_store).equals(publish(flows))


def test_a_crash_while_joining_parts_doubles_nothing(sqlite_store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writing, "delete_joined", lambda hour: None)
        store_flows(sqlite_store, FLOWS[:10], FLOWS[10:20])
    assert len(flow_files(sqlite_store)) == 3
    assert len(flows_of_host(sqlite_store, "10.0.0.7").rows) == 20
    apply_retention(sqlite_store)
    assert len(stored_flows(sqlite_store)) == 20


def test_rows_that_the_disk_refuses_are_written_later(sqlite_store):
    store_flows(sqlite_store, FLOWS[:100])
    writer, limits = FlowWriter(sqlite_store, "a", publish), resource.getrlimit(resource.RLIMIT_FSIZE)
    writer.add({"flows": FLOWS})
    publish(FLOWS[:1])  # a kernel's cache is written without the limit
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(StoreError, match="too large"):
            writer.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(stored_flows(sqlite_store)) == 100
    writer.close()
    assert stored_flows(sqlite_store).equals(publish(FLOWS))


def test_the_flows_behind_evidence_are_those_of_its_filter_and_time(sqlite_store):
    store_flows(sqlite_store, FLOWS)
    traffic = Traffic((address_number("10.0.1.3"),), (address_number("10.0.0.7"),), (6,), (80, 81))
    found = flows_behind(sqlite_store, evidence(hour=0.95, traffic=traffic))
    expected = [1024 + row for row in range(3780, 3419, -1) if row % 10 == 3 and row % 3 < 2]
    assert (found.rows["src_port"].to_list(), found.has_more) == (expected, False)


def test_a_hosts_flows_come_latest_first_from_few_files(sqlite_store, monkeypatch):
    store_flows(sqlite_store, FLOWS)
    store_flows(sqlite_store, steady_flows(5, "2001:db8::1"), origin="b")
    opened, read = [], Part.read
    monkeypatch.setattr(Part, "read", lambda part, query: opened.append(part) or read(part, query))
    found = flows_of_host(sqlite_store, "10.0.1.9", limit=2)
    assert (found.rows["src_port"].to_list(), found.has_more) == ([10023, 10013], True)
    assert len(flows_of_host(sqlite_store, "2001:DB8::1").rows) == 5
    assert flows_of_host(sqlite_store, "192.0.2.1").rows.is_empty()
    assert len(opened) == 2
    assert len(flows_of_host(sqlite_store, "10.0.1.0", Span(until=MIDNIGHT + timedelta(seconds=20))).rows) == 3
    monkeypatch.setattr(searching, "_MOST_WORK", 1)
    found = flows_of_host(sqlite_store, "10.0.1.9", limit=1000)
    assert (len(found.rows), found.has_more) == (180, True)


def test_a_damaged_file_is_named(sqlite_store):
    store_flows(sqlite_store, FLOWS[:10])
    (path,) = flow_files(sqlite_store)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(StoreError, match=f"{path.name}: damaged"):
        flows_of_host(sqlite_store, "10.0.0.7")


def test_flows_of_another_time_do_not_use_up_a_search(sqlite_store, monkeypatch):
    store_flows(sqlite_store, FLOWS)
    monkeypatch.setattr(searching, "_MOST_WORK", 1000)
    monkeypatch.setattr(searching, "_WORK_OF_OPENING", 0)
    found = flows_behind(sqlite_store, evidence(hour=0.5), limit=1000)
    assert (len(found.rows), found.has_more) == (361, False)
