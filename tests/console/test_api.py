import json
from datetime import timedelta

import pytest

from redshank.console.api import shapes
from redshank.respond.json_lines import json_line
from redshank.schema.stored import Figure, HostProfile, Sensor
from redshank.store.hosts import save_profiles
from redshank.store.incidents import last_change
from redshank.store.publishing import publish
from redshank.store.sensors import save_sensor
from redshank.store.verdicts import give_verdict
from tests.support.consoles import with_token
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.incidents import HOSTILE, incident, spoofing, story
from tests.support.stored_flows import steady_flows, store_flows

STORY, SPOOFING = story().id, spoofing().id


@pytest.fixture
def get(app, sqlite_store):
    """The answer, which must have just the fields that the OpenAPI document promises."""
    publish(sqlite_store, "a", [story(), spoofing()])
    client = with_token(app, "viewer")

    def ask(path, shape, status=200):
        response = client.get(f"/api/v1/{path}")
        assert response.status_code == status, response.text
        shape.model_validate(response.json(), extra="forbid")
        return response.json()

    return ask


def ids(answer):
    return [each["id"] for each in answer["incidents"]]


def test_filters_and_pages(get):
    expected = {
        "": [STORY, SPOOFING],
        "severity=high": [STORY],
        "kind=arp_spoofing&kind=flood": [SPOOFING],
        "host=203.0.113.0/24": [STORY],
        "search=posed": [SPOOFING],
        "since=2024-05-01T06:00": [STORY],
        "until=2024-05-01T00:30": [],
        "status=benign": [],
    }
    assert {query: ids(get(f"incidents?{query}", shapes.Incidents)) for query in expected} == expected
    page = get("incidents?limit=1&offset=1", shapes.Incidents)
    assert (ids(page), page["total"]) == ([SPOOFING], 2)


def test_an_incident_is_what_the_json_format_writes(get):
    assert get(f"incidents/{STORY[:6]}", shapes.Incident).items() > json.loads(json_line(story())).items()


def test_changes_are_given_once_and_any_text_survives(get, sqlite_store):
    first = get("changes", shapes.Changes)
    publish(sqlite_store, "b", [incident(evidence(source="10.9.9.9", target=f"{HOSTILE}\0"), id="abc")])
    (new,) = get(f"changes?after={first['change']}", shapes.Changes)["incidents"]
    assert (set(ids(first)), new["targets"]) == ({STORY, SPOOFING}, [f"{HOSTILE}\0"])


def test_flows(get, sqlite_store):
    store_flows(sqlite_store, steady_flows(9000))  # one a second, and two pieces of evidence last 6 minutes each
    behind = get(f"incidents/{STORY}/flows?limit=1000", shapes.Flows)
    assert (len(behind["flows"]), behind["has_more"]) == (2 * 361, False)
    scan = get(f"incidents/{STORY}/flows?evidence=0&limit=1", shapes.Flows)
    assert ([each["start"] for each in scan["flows"]], scan["has_more"]) == (["2024-05-01T01:06:00.000000Z"], True)
    assert get(f"incidents/{SPOOFING}/flows", shapes.Flows)["flows"] == []
    assert len(get("hosts/10.0.1.3/flows?until=2024-05-01T00:01", shapes.Flows)["flows"]) == 6


def test_a_host_and_health(get, sqlite_store):
    figure = Figure("connections", "connections", (1, 2), (3, 4), (5, 6))
    profile = HostProfile(
        address="10.0.0.7", role="client", hours=9, is_learning=False, as_of=MIDNIGHT, figures=(figure,)
    )
    save_profiles(sqlite_store, "a", [profile])
    times = {"started_at": MIDNIGHT, "seen_at": MIDNIGHT + timedelta(1)}
    save_sensor(sqlite_store, Sensor(origin="a", kind="watch", source="-", is_running=True, health={"x": 3}, **times))
    host, health = get("hosts/10.0.0.7", shapes.Host), get("health", shapes.Health)
    assert (ids(host), host["profile"]["figures"][0]["usual"]) == ([STORY], [5, 6])
    assert (health["incidents"]["open"], health["sensors"][0]["health"]) == (2, {"x": 3})


def test_mistakes_are_named(get):
    mistakes = {
        "incidents?severty=high": (400, "severty"),
        "incidents?kind=beacn": (400, "did you mean 'beacon'"),
        "incidents?since=soon": (400, "not a time"),
        "incidents?limit=1001": (400, "limit"),
        "incidents/404": (404, "no incident"),
        f"incidents/{STORY}/flows?evidence=4": (404, "no such piece"),
        "hosts/%20": (400, "address"),
        "hosts/x/flows": (400, "not an address"),
    }
    for path, (status, said) in mistakes.items():
        assert said in get(path, shapes.Failure, status)["error"]


def test_the_document_describes_the_api_alone(app, viewer):
    document = viewer.get("/api/v1/openapi.json").json()
    assert document == with_token(app, "viewer").get("/api/v1/openapi.json").json()
    assert "/api/v1/incidents" in document["paths"]
    for path, operations in document["paths"].items():
        assert path.startswith("/api/v1/")
        assert all(each["security"] == [{"token": []}] for each in operations.values())


@pytest.fixture
def judge(app, sqlite_store):
    """An analyst's token, and three like scans: a, b and c."""
    publish(sqlite_store, "scans", [incident(evidence(hour=hour), id=name) for hour, name in enumerate("abc")])
    client = with_token(app, "analyst")
    client.base_url = client.base_url.join("/api/v1/incidents")
    return client


def test_a_verdict_is_previewed_given_and_undone(judge):
    def statuses():
        return [judge.get(name).json()["status"] for name in "abc"]

    judge.post("c/verdicts", json={"verdict": "confirmed"})
    preview = judge.get("a/preview").json()
    shapes.Preview.model_validate(preview, extra="forbid")
    assert (preview["hidden"][0]["id"], preview["confirmed"][0]["id"]) == ("b", "c")
    assert judge.post("a/preview", json={"rules": [{"source": ["10.0.0.8"]}]}).json()["hidden_count"] == 0
    given = judge.post("a/verdicts", json={"verdict": "benign", "note": HOSTILE, "rules": preview["rules"]}).json()
    assert (given["verdict"]["given_by"], given["verdict"]["note"], given["others"]) == ("token:analyst", HOSTILE, 1)
    assert statuses() == ["benign", "allowed", "confirmed"]
    assert shapes.Outcome.model_validate(judge.delete("a/verdicts").json()).others == 1
    assert statuses() == ["open", "open", "confirmed"]
    assert [each["undone_by"] for each in judge.get("a/verdicts").json()["verdicts"]] == ["token:analyst"]


def test_a_verdict_that_is_refused_changes_nothing(judge, sqlite_store):
    give_verdict(sqlite_store, "c", "confirmed", "ana")
    change, benign, source = last_change(sqlite_store), {"verdict": "benign"}, {"source": ["10.0.0.7"]}
    responses = [
        judge.post("c/verdicts", json=benign),
        judge.delete("a/verdicts"),
        judge.post("z/verdicts", json=benign),
        judge.post("a/verdicts", json={"verdict": "fine"}),
        judge.post("a/verdicts", json=benign | {"given_by": "ana"}),
        judge.post("a/verdicts", json=benign | {"rules": [source | {"prot": [22]}]}),
        judge.post("a/verdicts", json=benign | {"rules": [{"source": ["0.0.0.0/0"]}]}),
        judge.post("a/verdicts", json=benign | {"rules": [source], "days": 1e9}),
        judge.post("a/verdicts", content="{", headers={"Content-Type": "application/json"}),
    ]
    assert [each.status_code for each in responses] == [409, 409, 404] + [400] * 6
    assert last_change(sqlite_store) == change
