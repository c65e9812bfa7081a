from dataclasses import replace
from datetime import UTC, datetime, timedelta

from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents, set_status
from redshank.store.publishing import publish
from redshank.store.retention import Deleted, apply_retention
from tests.support.evidence import evidence
from tests.support.incidents import incident
from tests.support.stored_flows import flow_files, steady_flows, store_flows

INCIDENTS = [incident(evidence(hour=hour), id=f"aa0{hour}", score=hour / 10, is_lead=hour == 4) for hour in range(1, 5)]


def ids(store):
    return sorted(each.incident.id for each in list_incidents(store, Filter(statuses=(), leads=True)))


def test_age_goes_by_when_it_was_stored_and_judged_incidents_stay(store):
    publish(store, "a", INCIDENTS)
    set_status(store, ["aa01"], "benign")
    store_flows(store, steady_flows(100))
    now = datetime.now(UTC)
    assert apply_retention(store, now + timedelta(days=29)) == Deleted()
    assert apply_retention(store, now + timedelta(days=31)) == Deleted(rows=100)
    assert not list((store.folder / "flows").iterdir())
    assert apply_retention(store, now + timedelta(days=366)) == Deleted(incidents=3)
    assert ids(store) == ["aa01"]


def test_for_room_the_first_stored_flows_and_the_least_incidents_go(store):
    publish(store, "a", INCIDENTS)
    set_status(store, ["aa01"], "confirmed")
    flows = steady_flows(7200)
    store_flows(store, flows[3600:], flows[:3600])
    size = flow_files(store)[0].stat().st_size
    store.settings = replace(store.settings, max_flow_gigabytes=1.5 * size / 1e9, max_incidents=2)
    assert apply_retention(store) == Deleted(incidents=2, rows=3600, rows_for_room=3600)
    assert (ids(store), [path.parent.name for path in flow_files(store)]) == (["aa01", "aa03"], ["2024-05-01T00"])
