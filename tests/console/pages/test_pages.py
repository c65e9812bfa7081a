import html
import re
from datetime import UTC, datetime, timedelta

import pytest

from redshank.schema.stored import Figure, HostProfile
from redshank.store.allow_rules import active_rules
from redshank.store.blocks import Block, list_blocks, record
from redshank.store.hosts import save_profiles
from redshank.store.incidents import last_change
from redshank.store.sensors import save_sensor
from redshank.store.verdicts import give_verdict
from tests.support.evidence import MIDNIGHT, evidence
from tests.support.incidents import incident
from tests.support.queues import add, scan, scan_id, statuses, watch

FIRST = f"/incidents/{scan_id(1)}"
RULE = "port_scan from 10.0.2.1 to 10.0.0.9"


def listed(response):
    return [int(each, 16) for each in re.findall(r'class="title" href="/incidents/(\w+)"', response.text)]


def words(response):
    return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", response.text).split()))


def block_first_scan(store):
    now = datetime.now(UTC)
    facts = {"origin": "a", "reason": "it scanned", "decided_at": now, "expires_at": now + timedelta(hours=1)}
    record(store, Block(address="10.0.2.1", action="drop", is_dry_run=False, incident_id=scan_id(1), **facts))


def test_the_queue_is_filtered_and_counted(viewer, sqlite_store):
    beacon = incident(evidence("beacon", hour=30), id=scan_id(4), severity="low", score=0.2)
    add(sqlite_store, scan(1), scan(2), scan(3), beacon, scan(5, is_lead=True))
    give_verdict(sqlite_store, scan_id(2), "benign", "ana")
    expected = {
        "": [1, 3, 4], "status=benign": [2], "severity=low": [4], "kind=port_scan": [1, 3], "host=10.0.2.2/31": [3],
        "text=BEACON": [4], "since=2024-05-01T02:30&until=2024-05-02T00:00": [3], "leads=true": [1, 3, 4, 5],
    }  # fmt: skip
    assert {query: listed(viewer.get(f"/?{query}")) for query in expected} == expected
    text = words(viewer.get("/?severity=high"))
    assert "High 2 Medium 0 Low 1" in text
    assert "Queue 2 Open 2 Confirmed 0 Benign 1" in text
    assert "No incident matches" in viewer.get("/?text=zebra").text


def test_paging_keeps_the_filter_and_stops_at_the_end(viewer, sqlite_store):
    add(sqlite_store, *map(scan, range(1, 53)))
    assert '"/?kind=port_scan&amp;page=2" rel="next"' in viewer.get("/?kind=port_scan").text
    assert listed(viewer.get("/?page=2")) == listed(viewer.get(f"/?page={10**30}")) == [51, 52]
    assert viewer.get(f"/queue?seen={last_change(sqlite_store)}").status_code == 204


def test_a_bad_address_is_explained(viewer, sqlite_store):
    add(sqlite_store, scan(1))
    for path, status, cause in (
        ("/?since=noon", 400, "is not a time"),
        ("/?kind=bacon", 400, "did you mean 'beacon'"),
        ("/incidents/ffff", 404, "no such incident"),
        (f"{FIRST}/evidence/0", 404, "no such evidence"),
    ):
        response = viewer.get(path)
        assert (response.status_code, cause in words(response)) == (status, True)


def test_an_offered_rule_hides_its_like_until_it_is_removed(analyst, sqlite_store):
    add(sqlite_store, scan(1), scan(2, "10.0.2.1"), scan(3))
    accept = {"shown": RULE, "days": 7}
    assert analyst.post(f"{FIRST}/allow", data=accept).status_code == 409  # not judged yet
    analyst.post(f"{FIRST}/verdict", data={"verdict": "benign", "kinds": "port_scan", "note": "inventory"})
    assert listed(analyst.get(FIRST)) == [2]
    assert analyst.post(f"{FIRST}/allow", data=accept | {"shown": "another rule"}).status_code == 409
    assert [analyst.post(f"{FIRST}/allow", data=accept).status_code for _ in range(2)] == [303, 303]
    (rule,) = active_rules(sqlite_store)
    assert (rule.expires_at - rule.given_at, listed(analyst.get("/"))) == (timedelta(days=7), [3])
    assert f"{RULE} Rule {rule.id}: inventory" in words(analyst.get("/rules"))
    analyst.post(f"/rules/{rule.id}/remove")
    assert statuses(sqlite_store, 1, 2) == ["benign", "open"]
    assert "removed by ana" in words(analyst.get("/rules"))


@pytest.mark.parametrize(
    ("action", "form"),
    [
        ("allow", {"shown": RULE, "days": 7}),
        ("verdict", {"verdict": "benign", "kinds": "flood"}),
        ("undo", {"verdict_id": 9}),
    ],
)
def test_a_page_that_is_out_of_date_changes_nothing(analyst, sqlite_store, action, form):
    add(sqlite_store, scan(1), scan(2, "10.0.2.1"))
    give_verdict(sqlite_store, scan_id(1), "benign", "ana")
    give_verdict(sqlite_store, scan_id(2), "confirmed", "bob")
    change = last_change(sqlite_store)
    assert analyst.post(f"{FIRST}/{action}", data=form).status_code == 409
    assert last_change(sqlite_store) == change


def test_a_block_is_shown_and_undone(analyst, sqlite_store):
    add(sqlite_store, scan(1))
    block_first_scan(sqlite_store)
    number = re.search(r'name="block" value="(\d+)"', analyst.get(FIRST).text)[1]
    analyst.post(f"{FIRST}/unblock", data={"block": number})
    assert list_blocks(sqlite_store) == []
    assert "undone by ana" in words(analyst.get(FIRST))


def test_a_viewer_is_shown_no_form_that_changes_anything(viewer, analyst, sqlite_store):
    add(sqlite_store, scan(1), scan(2))
    block_first_scan(sqlite_store)
    give_verdict(sqlite_store, scan_id(1), "benign", "ana")
    analyst.post(f"{FIRST}/allow", data={"shown": RULE, "days": 1})
    for path in ("/", FIRST, f"/incidents/{scan_id(2)}", "/rules"):
        as_viewer, as_analyst = (each.get(path).text.partition("<main")[2] for each in (viewer, analyst))
        assert ('method="post"' in as_viewer, 'method="post"' in as_analyst) == (False, True)


def test_a_host_is_shown_against_what_is_usual(viewer, sqlite_store):
    add(sqlite_store, scan(1), scan(2))
    figures = (Figure("sent", "B", (9e6, 1e7), (1e6, 2e7), (3e6, 5e7)),)
    facts = {"role": "client", "hours": 30, "is_learning": False, "as_of": MIDNIGHT, "figures": figures}
    save_profiles(sqlite_store, "a", [HostProfile(address="10.0.2.2", **facts)])
    page = viewer.get("/hosts?name=10.0.2.2")
    assert listed(page) == [2]
    assert "sent 9 MB of 3 MB , more than usual 1 MB 10 MB of 50 MB 20 MB" in words(page)
    assert "10.0.2.2 High did port_scan to 10.0.0.9" in words(viewer.get("/hosts"))
    assert "There is no profile" in viewer.get("/hosts?name=example.net").text


def test_health_shows_what_is_wrong(viewer, sqlite_store):
    assert "No live sensor" in viewer.get("/health").text
    outputs = [{"name": "mail", "waiting": 3, "sent": 0, "error": "refused"}]
    spending = {"incidents": 1, "seconds": 7200, "per_week": 0.5}
    for sensor in (
        watch("a", dropped=10, spending=spending),
        watch("b", outputs=outputs),
        watch("c", silent_seconds=90),
    ):
        save_sensor(sqlite_store, sensor)
    add(sqlite_store, incident(evidence("anomaly"), id=scan_id(1)))
    give_verdict(sqlite_store, scan_id(1), "benign", "ana")
    text = words(viewer.get("/health"))
    assert re.findall(r"(\w) (Running|In trouble|Silent)", text) == [
        ("b", "In trouble"),
        ("c", "Silent"),
        ("a", "Running"),
    ]
    for expected in ("kernel 10 1%", "25% of the way", "mail Failing refused 0 3", "7 days 1 1 Over budget"):
        assert expected in text
