from datetime import timedelta

import pytest

from redshank.schema.errors import UsageError
from redshank.store.filters import Filter
from redshank.store.incidents import count_incidents, find_incident, incidents_of_host, list_incidents, set_status
from redshank.store.publishing import publish
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.incidents import incident

INCIDENTS = [
    incident(evidence(summary="99% unanswered"), id="ab01", score=0.5, severity="medium"),
    incident(evidence("beacon", "10.0.1.5", "CDN.example.net", hour=5), id="ab02", score=0.9),
    incident(evidence("flood", "2001:db8::1", hour=9), id="cd03", score=0.7, names={"10.0.0.9": "files"}),
    incident(evidence(hour=12), id="ef04", score=0.95, is_lead=True),
    incident(evidence(hour=14), id="ef05", score=0.6),
]
FILTERS = [
    ({}, "ab02 cd03 ab01"),
    ({"leads": True}, "ab02 cd03 ab01 ef04"),
    ({"statuses": ["benign"]}, "ef05"),
    ({"severities": ["medium", "low"]}, "ab01"),
    ({"kinds": ["flood", "beacon"]}, "ab02 cd03"),
    ({"host": "10.0.0.9"}, "cd03 ab01"),
    ({"host": "10.0.1.0/24"}, "ab02"),
    ({"host": "2001:DB8:0::1"}, "cd03"),
    ({"host": "::/0"}, "ab02 cd03 ab01"),
    ({"host": "cdn.example.net."}, "ab02"),
    ({"host": "files"}, "cd03"),
    ({"text": "BEACON cdn.exa"}, "ab02"),
    ({"text": "10.0.0.9 flood"}, "cd03"),
    ({"text": "10.0.1."}, "ab02"),
    ({"text": "%"}, "ab01"),
    ({"text": "'; drop table incidents --"}, ""),
    ({"since": MIDNIGHT + timedelta(hours=5.05), "until": MIDNIGHT + timedelta(hours=9)}, "ab02"),
]


def ids(found):
    return " ".join(each.incident.id for each in found)


def test_the_queue_is_ranked_filtered_paged_and_counted(store):
    publish(store, "a", INCIDENTS)
    set_status(store, ["ef05"], "benign")
    for given, expected in FILTERS:
        assert ids(list_incidents(store, Filter(**given))) == expected, given
        assert count_incidents(store, Filter(**given)).total == len(expected.split()), given
    assert [ids(list_incidents(store, limit=2, offset=offset)) for offset in (0, 2, 10**30)] == [
        "ab02 cd03",
        "ab01",
        "",
    ]
    counts = count_incidents(store, Filter(statuses=()))
    assert (counts.by_status, counts.by_severity) == ({"open": 3, "benign": 1}, {"high": 3, "medium": 1})
    assert ids(incidents_of_host(store, "10.0.0.7")) == "ef05 ab01 ef04"


def test_an_incident_is_found_by_a_party_that_only_its_evidence_names(store):
    publish(store, "a", [incident(evidence(target="control.example"), id="ab01", targets=("10.0.0.1",))])
    assert ids(incidents_of_host(store, "control.example")) == "ab01"


def test_an_incident_is_found_by_the_start_of_its_id(store):
    publish(store, "a", INCIDENTS)
    assert find_incident(store, "C").incident.id == "cd03"
    assert [find_incident(store, each) for each in ("", "%", "b0", "ab011", "\0")] == [None] * 5
    with pytest.raises(UsageError, match="several incidents"):
        find_incident(store, "ab0")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"kinds": ["beacn"]}, "did you mean 'beacon'"),
        ({"host": "10.0.0.0/40"}, "not an address"),
        ({"text": "a " * 99}, "at most"),
    ],
)
def test_a_senseless_filter_is_refused(given, cause):
    with pytest.raises(UsageError, match=cause):
        Filter(**given)
