from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from redshank.schema.findings import Observation, Process
from redshank.store.filters import Filter
from redshank.store.incidents import changes_since, find_incident, last_change, list_incidents, set_status
from redshank.store.publishing import Publication, publish
from redshank.store.tables import verdicts
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.incidents import hostile, incident, spoofing, story

SCAN = incident(evidence(), id="aaaa")
GUESSING = incident(evidence("password_guessing", hour=2), id="bbbb")
BOTH = incident(*SCAN.evidence, *GUESSING.evidence, id="aaaa")


def statuses(store):
    return {each.incident.id: each.status for each in list_incidents(store, Filter(statuses=(), leads=True))}


def judge(store, which, verdict):
    with store.writing() as connection:
        given = {"incident_id": which, "verdict": verdict, "given_by": "ada", "given_at": datetime.now(UTC)}
        connection.execute(verdicts.insert(), given | {"incident": find_incident(store, which).incident})
        set_status(store, [which], verdict)


def judged(store):
    with store.reading() as connection:
        return [row.incident_id for row in connection.execute(verdicts.select())]


def test_incidents_of_every_shape_come_back_whole(store):
    awkward = "nul\0 half\ud800 é"
    odd = evidence(
        target=awkward,
        process=Process("web", awkward, None, 7, None, ("read",)),
        observations=(Observation("n", np.int64(3), "", np.float32(0.5)),),
        revises_since=MIDNIGHT,
    )
    given = [story(), spoofing(), replace(hostile(), id="cccc"), incident(odd, id="dddd", names={awkward: awkward})]
    publish(store, awkward, given)
    assert [find_incident(store, each.id).incident for each in given] == given
    assert [each.incident.id for each in list_incidents(store, Filter(host=awkward, text=awkward))] == ["dddd"]


def test_only_news_is_written_and_what_is_no_longer_reported_is_withdrawn(store):
    assert publish(store, "a", [SCAN, GUESSING]).added == [SCAN, GUESSING]
    change = last_change(store)
    assert publish(store, "a", [SCAN, GUESSING]) == Publication() == publish(store, "another", [])
    assert publish(store, "a", [GUESSING], since=SCAN.end + timedelta(seconds=1)) == Publication()
    assert changes_since(store, change) == ([], change)
    worse = replace(GUESSING, score=0.99)
    assert publish(store, "a", [worse]) == Publication(changed=[worse], withdrawn=["aaaa"])
    first = changes_since(store, change, limit=1)
    second = changes_since(store, first.change)
    assert [(each.incident, each.status) for each in first.incidents + second.incidents] == [
        (worse, "open"),
        (SCAN, "withdrawn"),
    ]
    assert publish(store, "a", [SCAN, worse]) == Publication(added=[SCAN])
    assert set(statuses(store).values()) == {"open"}


def test_a_verdict_follows_merges_and_comes_back_when_they_part(store):
    publish(store, "a", [SCAN, GUESSING])
    judge(store, "bbbb", "confirmed")
    assert publish(store, "a", [BOTH]).merged == {"bbbb": "aaaa"}
    longer = incident(evidence("host_sweep", hour=0), *BOTH.evidence, id="cccc")
    publish(store, "a", [longer])
    assert find_incident(store, "bbbb").incident == longer
    assert (statuses(store), judged(store)) == ({"aaaa": "merged", "bbbb": "merged", "cccc": "confirmed"}, ["cccc"])
    publish(store, "a", [SCAN, GUESSING, incident(longer.evidence[0], id="cccc")])
    assert (statuses(store), judged(store)) == ({"aaaa": "open", "bbbb": "confirmed", "cccc": "open"}, ["bbbb"])


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([], {"aaaa": "benign"}),
        ([incident(evidence(hours=2), id="aaaa")], {"aaaa": "benign"}),
        ([incident(evidence(hour=0.95), id="cccc")], {"aaaa": "merged", "cccc": "benign"}),
        ([incident(evidence(hour=20), id="cccc")], {"aaaa": "benign", "cccc": "open"}),
        ([BOTH], {"aaaa": "open"}),
        ([replace(BOTH, id="cccc")], {"aaaa": "merged", "cccc": "open"}),
    ],
)
def test_a_benign_verdict_holds_only_for_what_was_judged(sqlite_store, later, expected):
    publish(sqlite_store, "a", [SCAN])
    judge(sqlite_store, "aaaa", "benign")
    publish(sqlite_store, "a", later)
    assert statuses(sqlite_store) == expected


def test_of_two_origins_the_one_that_knows_more_tells_it(sqlite_store):
    for origin, seen in (("a", SCAN), ("b", BOTH), ("a", SCAN)):
        publish(sqlite_store, origin, [seen])
    assert [(each.origin, each.incident) for each in list_incidents(sqlite_store)] == [("b", BOTH)]


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.writing():
        publish(store, "a", [SCAN])
        raise ZeroDivisionError
    assert (statuses(store), last_change(store)) == ({}, 0)
