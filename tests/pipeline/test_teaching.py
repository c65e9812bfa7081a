"""Each verdict is given in a store, and judged by what a later run reports."""

import polars as pl
import pytest

from redshank.detect.portrait.summaries import host_profiles
from redshank.pipeline.analysis import examine
from redshank.pipeline.run import start_run
from redshank.pipeline.teaching import Teacher, teach
from redshank.schema.settings import AllowRule
from redshank.store.allow_rules import add_rules
from redshank.store.hosts import find_profile, save_profiles
from redshank.store.publishing import publish
from redshank.store.verdicts import give_verdict, offer, undo_verdict
from tests.support.evidence import evidence
from tests.support.incidents import incident
from tests.support.sites import MONDAY, SUSPECT, browsing, burst


@pytest.fixture
def analyse(sqlite_store, tmp_path):
    """The incidents in some flows, in order of time, after what the store teaches."""

    def run_on(*parts, only="baseline"):
        pl.concat(parts).sort("start").write_parquet(tmp_path / "flows.parquet")
        run, lessons = start_run([tmp_path / "flows.parquet"], home_net=["10.0.0.0/24"]), Teacher(sqlite_store).news()
        engine, found = examine(run, [only], prepare=lambda engine: teach(engine, lessons, run.settings))
        publish(sqlite_store, "test", found)
        save_profiles(sqlite_store, "test", host_profiles(engine))
        return sorted((each for each in found if not each.is_lead), key=lambda each: each.start)

    return run_on


def hours(found):
    return [int((each.start - MONDAY).total_seconds() // 3600) for each in found]


def test_a_benign_level_is_usual_for_that_host_until_it_is_undone(sqlite_store, analyse):
    site = browsing(76)
    [first] = analyse(site, burst(5, 2e9))
    later = site, burst(5, 2e9), burst(45, 3e9), burst(60, 2e9, source="10.0.0.12"), burst(75, 900e9)
    give_verdict(sqlite_store, first.id, "benign", "ann")
    assert hours(analyse(*later)) == [60, 75]
    assert {each.metric: each.usual for each in find_profile(sqlite_store, SUSPECT).figures}["sent"][0] >= 2e9
    undo_verdict(sqlite_store, first.id, "ann")
    assert hours(analyse(*later)) == [5, 45, 60, 75]


def test_what_is_confirmed_never_settles_even_at_another_address(sqlite_store, analyse):
    nightly = browsing(78), burst(5, 2e9), *(burst(hour, 2e9, target="93.184.216.99") for hour in (29, 53, 77))
    [first] = analyse(*nightly)
    give_verdict(sqlite_store, first.id, "confirmed", "ann")
    assert hours(analyse(*nightly)) == [5, 29, 53, 77]
    undo_verdict(sqlite_store, first.id, "ann")
    assert hours(analyse(*nightly)) == [5]


def test_confirmed_traffic_that_would_creep_into_the_baseline_is_kept_out(sqlite_store, analyse):
    flows = browsing(30), *(burst(hour, 8e6) for hour in range(3, 30))
    assert not analyse(*flows)
    [theft] = analyse(flows[0], burst(3, 2e9), only="exfiltration")
    assert theft.sources == (SUSPECT,)
    give_verdict(sqlite_store, theft.id, "confirmed", "ann")
    assert [each.sources for each in analyse(*flows)] == [(SUSPECT,)]


def test_an_accepted_rule_reaches_the_detectors(sqlite_store, analyse):
    flows = browsing(30), burst(3, 2e9), burst(25, 2e9, target="93.184.216.99")
    first, _ = analyse(*flows, only="exfiltration")
    give_verdict(sqlite_store, first.id, "benign", "ann", rules=offer(sqlite_store, first.id).rules)
    assert hours(analyse(*flows, only="exfiltration")) == [25]


def test_a_teacher_speaks_only_when_something_has_changed(store):
    teacher, piece = Teacher(store), evidence()
    publish(store, "a", [incident(piece, id="aa")])
    assert not teacher.news().benign and teacher.news() is None
    give_verdict(store, "aa", "confirmed", "ann")
    assert teacher.news().confirmed == (piece,) and teacher.news() is None
    give_verdict(store, "aa", "benign", "ann")
    add_rules(store, [AllowRule(source=("10.0.0.7",))], "ann")
    lessons = teacher.news()
    assert (lessons.confirmed, lessons.retracted, lessons.benign, len(lessons.rules)) == ((), (piece,), (piece,), 1)
    assert Teacher(store).news() == lessons
