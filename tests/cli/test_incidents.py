import json

import pytest

from redshank import read_flows
from redshank.store import open_store
from redshank.store.flows.searching import flows_behind
from redshank.store.hosts import find_profile
from redshank.store.incidents import list_incidents
from redshank.store.publishing import publish
from redshank.store.sensors import list_sensors
from tests.support.incidents import hostile, spoofing, story


@pytest.fixture
def scan(tmp_path):
    path = tmp_path / "scan.csv"
    rows = [f"{1714525200 + port / 100},10.0.0.7,40000,10.0.0.9,{port},6,1,1,44,40,REJ" for port in range(1, 501)]
    rows += [f"{1714525210 + each},10.0.0.7,{50000 + each},10.0.0.9,8443,6,9,9,900,9000,SF" for each in range(3)]
    heading = "start,src_ip,src_port,dst_ip,dst_port,proto,src_packets,dst_packets,src_bytes,dst_bytes,state"
    path.write_text("\n".join([heading, *rows]) + "\n")
    return path


def test_the_store_holds_what_analyze_reports_and_nothing_twice(cli, scan, store_location):
    first, again = (cli("analyze", scan, "--store", store_location, "--format", "json") for _ in range(2))
    assert "1 new incident, 503 new flows" in first.stderr and "0 new incidents, 0 new flows" in again.stderr
    assert cli("incidents", "--store", store_location, "--format", "json").stdout == first.stdout == again.stdout
    with open_store(store_location) as store:
        (stored,), (entry,) = list_incidents(store), list_sensors(store)
        assert (entry.source, entry.health["flows"], len(read_flows(store.folder / "flows"))) == (str(scan), 503, 503)
        assert len(flows_behind(store, stored.incident.evidence[0], limit=1000).rows) >= 500
        figures = {each.metric: each for each in find_profile(store, "10.0.0.7").figures}
        assert figures["connections"].now == (503, 503) and figures["connections"].usual[0] == 1500


def test_it_filters_and_says_what_it_left_out(cli, sqlite_store):
    publish(sqlite_store, "a", [story(), spoofing()])
    where = "incidents", "--store", sqlite_store.name
    found = cli(*where, "--format", "json", "--severity", "high", "--host", "10.0.0.0/24", "--since", "2024-05-01")
    assert json.loads(found.stdout)["id"] == story().id
    assert "the first 1 of 2" in cli(*where, "--limit", 1).stderr
    absent = cli(*where, "beef")
    assert (absent.returncode, absent.stderr) == (1, f"redshank: {sqlite_store.name} has no incident 'beef'\n")


def test_hostile_text_stays_text(cli, sqlite_store):
    publish(sqlite_store, "a", [hostile()])
    shown = cli("incidents", "--store", sqlite_store.name, hostile().id[:4]).stdout
    assert "<script>" in shown and "\x1b" not in shown
