from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from redshank.schema.errors import UsageError
from redshank.schema.findings import Traffic
from redshank.schema.settings import AllowRule
from redshank.schema.verdicts import ConflictError
from redshank.store.allow_rules import active_rules, add_rules, list_rules, preview_rules, undo_rule
from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents
from redshank.store.publishing import publish
from redshank.store.tables import allow_rules, verdicts
from redshank.store.verdicts import false_alarms, give_verdict, list_verdicts, offer, undo_verdict, verdicts_on
from tests.support.evidence import evidence
from tests.support.incidents import incident


def scan(name, day=0, *more, **changes):
    return incident(evidence(hour=24 * day, **changes), *more, id=name)


def call(name, kind, domain):
    piece = evidence(kind, targets=("203.0.113.5", domain), subject=name, direction="outbound")
    return incident(piece, id=name)


def statuses(store):
    return {each.incident.id: each.status for each in list_incidents(store, Filter(statuses=(), leads=True))}


def accept(store, name, by="ann"):
    return give_verdict(store, name, "benign", by, rules=offer(store, name).rules)


def test_a_rule_hides_what_its_preview_says_and_undo_brings_that_back(store):
    mixed = scan("mixed", 3, evidence("password_guessing", hour=73))
    weakly_mixed = scan("weak", 4, evidence("password_guessing", hour=97, strength=0.4))
    others = scan("source", source="10.0.0.8"), scan("target", target="10.0.0.10")
    publish(store, "a", [scan("judged"), scan("past", 1), scan("real", 2), mixed, weakly_mixed, *others])
    give_verdict(store, "real", "confirmed", "bob")
    before, preview = statuses(store), offer(store, "judged")
    assert preview.rules == (AllowRule(source=("10.0.0.7",), target=("10.0.0.9",), kind=("port_scan",)),)
    assert [each.incident.id for each in preview.hidden] == ["past", "weak"]
    assert ([each.incident.id for each in preview.confirmed], preview.kept_count) == (["real"], 1)
    assert statuses(store) == before
    assert accept(store, "judged").others == 2
    assert statuses(store) == before | {"judged": "benign", "past": "allowed", "weak": "allowed"}
    assert undo_verdict(store, "judged", "bob").others == 2
    assert statuses(store) == before and not active_rules(store)
    [record], [rule] = verdicts_on(store, "judged"), list_rules(store)
    assert (record.given_by, record.undone_by, rule.undone_by) == ("ann", "bob", "bob")
    assert record.given_at <= record.undone_at <= datetime.now(UTC)


def test_one_rule_for_a_domain_holds_for_every_kind(store):
    upload = evidence("anomaly", target="203.0.113.5", direction="outbound")
    covered = [
        call("dns", "dns_tunnel", "example.com"),
        call("sni", "beacon", "CDN.example.com"),
        call("host", "exfiltration", "a.b.example.com"),
        incident(upload, id="named", names={"203.0.113.5": "www.example.com"}),
    ]
    spared = [
        call("bad", "beacon", "badexample.com"),
        call("under", "dns_tunnel", "example.com.evil.test"),
        incident(evidence(), id="victim", names={"10.0.0.9": "files.example.com"}),
    ]
    publish(store, "a", covered + spared)
    assert add_rules(store, [AllowRule(domain=("*.example.com",))], "ann") == len(covered)
    assert {each.incident.id for each in list_incidents(store)} == {each.id for each in spared}
    assert undo_rule(store, active_rules(store)[0].id, "ann") == len(covered)
    assert set(statuses(store).values()) == {"open"}


def test_rules_hide_an_incident_between_them_and_either_one_brings_it_back(store):
    publish(store, "a", [scan("mixed", 0, evidence("password_guessing")), scan("plain", 2)])
    rules = [AllowRule(source=("10.0.0.0/24",), kind=(kind,)) for kind in ("port_scan", "password_guessing")]
    assert [add_rules(store, [rule], "ann") for rule in rules] == [1, 1]
    assert undo_rule(store, active_rules(store)[1].id, "ann") == 1
    assert statuses(store) == {"mixed": "open", "plain": "allowed"}


def test_a_rule_hides_new_incidents_until_it_expires(store):
    publish(store, "a", [scan("judged")])
    accept(store, "judged")
    publish(store, "b", [scan("during", 2), scan("ongoing", 4)])
    with store.writing() as connection:
        connection.execute(allow_rules.update().values(expires_at=datetime.now(UTC) - timedelta(seconds=1)))
    publish(store, "b", [scan("during", 2), scan("ongoing", 4, hours=5), scan("after", 6)])
    assert statuses(store) == {"judged": "benign", "during": "allowed", "ongoing": "open", "after": "open"}


def test_what_an_undo_brings_back_stays_though_its_sensor_has_let_it_go(store):
    publish(store, "a", [scan("judged"), scan("past", 2), scan("other", source="10.0.0.8")])
    accept(store, "judged")
    undo_verdict(store, "judged", "ann")
    publish(store, "a", [])
    assert statuses(store) == {"judged": "open", "past": "open", "other": "withdrawn"}


def test_the_lead_that_a_rule_leaves_of_an_incident_does_not_replace_it(sqlite_store):
    whole = [scan("aa"), scan("bb", 2)]
    publish(sqlite_store, "a", whole)
    accept(sqlite_store, "aa")
    remnants = [replace(scan(name, day, strength=0.4), is_lead=True) for name, day in (("aa", 0), ("cc", 2))]
    publish(sqlite_store, "a", remnants)
    undo_verdict(sqlite_store, "aa", "ann")
    publish(sqlite_store, "a", remnants)
    assert [each.incident for each in list_incidents(sqlite_store)] == whole


def test_a_judged_incident_returns_only_for_a_new_kind_of_evidence(store):
    hunch = evidence("password_guessing", strength=0.4)
    publish(store, "a", [scan("aa", 0, hunch), scan("bb", 2), scan("cc", 4), scan("dd", 6)])
    for name in ("aa", "bb", "cc"):
        accept(store, name)
    grown = scan("aa", 0, replace(hunch, strength=0.9)), scan("bb", 2, evidence("flood")), scan("cc", 4, hours=3)
    publish(store, "a", [*grown, scan("dd", 6, evidence("beacon"))])
    assert statuses(store) == {"aa": "open", "bb": "open", "cc": "benign", "dd": "open"}
    with pytest.raises(ConflictError, match="gained evidence of flood"):
        give_verdict(store, "bb", "benign", "ann", seen_kinds=["port_scan"])
    give_verdict(store, "bb", "confirmed", "bob")
    assert [(each.verdict, each.undone_by) for each in verdicts_on(store, "bb")] == [
        ("confirmed", None),
        ("benign", "bob"),
    ]


def test_parties_that_an_incident_does_not_show_keep_it_in_the_queue(sqlite_store):
    publish(sqlite_store, "a", [replace(scan("aa"), targets=("10.0.0.9", "10.0.0.10"))])
    assert add_rules(sqlite_store, [AllowRule(source=("10.0.0.7",), target=("10.0.0.9",))], "ann") == 0
    assert add_rules(sqlite_store, [AllowRule(source=("10.0.0.7",), target=("10.0.0.0/24",))], "ann") == 1


def test_of_two_analysts_who_disagree_at_once_one_is_told(store):
    names = [f"n{day}" for day in range(6)]
    publish(store, "a", [scan(name, day) for day, name in enumerate(names)])

    def judge(job):
        try:
            return give_verdict(store, *job).verdict
        except ConflictError:
            return None

    jobs = [(name, *word) for name in names for word in (("benign", "ann"), ("confirmed", "bob"))]
    with ThreadPoolExecutor(4) as pool:
        given = list(filter(None, pool.map(judge, jobs)))
    assert len(given) == len(list_verdicts(store, history=True)) == len(names)
    assert statuses(store) == {each.incident_id: each.verdict for each in given}


def test_repeats_change_nothing_and_a_stale_undo_is_refused(store):
    publish(store, "a", [scan("aa", traffic=Traffic((1,), ports=(22,)))])
    first = accept(store, "aa").verdict
    assert accept(store, "aa").verdict == first and len(list_rules(store)) == 1
    give_verdict(store, "aa", "confirmed", "bob", "a NUL \0 and more", overrule=True)
    assert not active_rules(store)
    with pytest.raises(ConflictError, match="bob has since marked it confirmed"):
        undo_verdict(store, "aa", "ann", first.id)
    undo_verdict(store, "aa", "ann")
    with pytest.raises(ConflictError, match="no verdict"):
        undo_verdict(store, "aa", "ann")


@pytest.mark.parametrize(
    "rule",
    [
        AllowRule(),
        AllowRule(kind=("beacon",), port=(443,)),
        AllowRule(source=("0.0.0.0/0",)),
        AllowRule(target=("::/0",)),
        AllowRule(source=("10.0.0.1",), target=("::/32",)),
        AllowRule(domain=("*.com",)),
        AllowRule(domain=("a..example.com",)),
    ],
)
def test_a_wide_or_broken_rule_is_refused_and_takes_its_verdict_along(sqlite_store, rule):
    publish(sqlite_store, "a", [scan("aa")])
    with pytest.raises(UsageError):
        preview_rules(sqlite_store, [rule])
    with pytest.raises(UsageError):
        give_verdict(sqlite_store, "aa", "benign", "ann", rules=[rule])
    assert statuses(sqlite_store) == {"aa": "open"} and not list_verdicts(sqlite_store, history=True)


def test_false_alarms_are_counted_by_the_week(store):
    odd = [scan(f"n{day}", day, kind="anomaly") for day in range(5)]
    publish(store, "a", [scan("aa", 9), scan("bb", 10), *odd])
    for name in ("aa", *(each.id for each in odd)):
        give_verdict(store, name, "benign", "ann")
    give_verdict(store, "aa", "benign", "bob")
    give_verdict(store, "bb", "confirmed", "ann")
    undo_verdict(store, "n0", "ann")
    with store.writing() as connection:
        earlier = datetime.now(UTC) - timedelta(days=8)
        connection.execute(verdicts.update().where(verdicts.c.incident_id == "n1").values(given_at=earlier))
    figure = false_alarms(store, 2)
    assert (figure.weeks, figure.anomalies, figure.is_over_budget) == ((4, 1, 0, 0), (3, 1, 0, 0), True)
