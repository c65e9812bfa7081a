import shutil
from datetime import UTC, datetime

import pytest

from redshank.pipeline.cluster.broker.access import find_access
from redshank.pipeline.cluster.models.catalogue import Alarms, Comparison, read_version
from redshank.pipeline.cluster.models.comparing import objection
from redshank.pipeline.cluster.models.examples import stored_examples
from redshank.respond.flow_files import publish
from redshank.schema.errors import RedshankError
from redshank.schema.settings import StoreSettings
from redshank.store import open_store
from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents
from redshank.store.verdicts import give_verdict
from tests.pipeline.cluster.models.conftest import SCANNER, START, browsing, in_order, scan

LATE, HONEST, UNJUDGED = "10.0.0.67", "10.0.0.68", "10.0.0.69"


@pytest.fixture(scope="module")
def analysed(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("learner")
    scans = scan(500), scan(1500, HONEST), scan(2500, UNJUDGED), scan(5500, LATE)
    (folder / "conn.log").write_text(in_order(browsing(0, 6000), *scans))
    assert cli("analyze", folder / "conn.log", "--store", folder / "store").returncode == 0
    return folder / "store"


@pytest.fixture
def store(analysed, tmp_path):
    with open_store(shutil.copytree(analysed, tmp_path / "store")) as opened:
        yield opened


@pytest.fixture
def learner(store, broker):
    from redshank.pipeline.cluster.models.learner import Learner

    return Learner(str(store.folder), StoreSettings(), find_access(broker.url, None), "decision-tree")


def judge(store, verdict, *hosts):
    for host in hosts:
        [found] = list_incidents(store, Filter(host=host, statuses=()))
        give_verdict(store, found.incident.id, verdict, "ann")


def test_verdicts_label_flows_and_an_open_incident_gives_none(store):
    judge(store, "confirmed", SCANNER)
    judge(store, "benign", HONEST)
    examples = publish(stored_examples(store))
    scans = examples.filter(state="REJ").group_by("src_ip", "label").len().sort("src_ip").rows()
    assert scans == [(SCANNER, "port_scan", 200), (HONEST, "normal", 200)]
    assert examples.filter(state="SF")["label"].to_list() == ["normal"] * 6000


def test_a_worse_model_is_not_published(store, learner, shelf):
    judge(store, "confirmed", SCANNER, LATE)
    first = learner.learn()
    assert first.outcome == "Published version 1"
    assert first.comparison.attacks["port_scan"].new == first.comparison.attacks["port_scan"].flows == 200
    assert first.comparison.benign.flows >= 1000 and shelf.catalogue().current.comparison == first.comparison
    assert "nothing has changed" in learner.learn().outcome

    judge(store, "benign", HONEST, UNJUDGED)  # twice as many scans now pass for normal as for attacks
    worse = learner.learn()
    assert worse.outcome == "Published nothing: it finds less of the confirmed port_scan"
    assert worse.comparison.since >= shelf.catalogue().current.learnt_until
    assert (shelf.catalogue().current_number, shelf.catalogue().last_round) == (1, worse)


def test_what_was_rolled_back_does_not_come_again(learner, shelf):
    learner = learner._replace(detector="isolation-forest")
    first = learner.learn()
    assert first.outcome == "Published version 1" and not first.comparison.attacks
    shelf.change(lambda catalogue: catalogue.rolled_back(None))
    assert "version 1 was rolled back" in learner.learn().outcome
    assert shelf.catalogue().current is None


def test_flows_that_the_current_model_may_have_seen_are_no_test(store, learner, shelf, model_files):
    shelf.publish(*read_version(model_files / "keen", "ann"))
    assert "0 benign flows began after" in learner.learn().outcome
    shutil.rmtree(store.folder / "flows")
    assert "the store has 0 benign flows" in learner.learn().outcome


def test_a_failed_round_does_not_end_the_schedule(store, learner, shelf, monkeypatch, caplog):
    with pytest.raises(RedshankError, match="needs attacks too"):
        learner.learn()

    def sleep(_):
        if shelf.catalogue().current:
            raise KeyboardInterrupt
        judge(store, "confirmed", SCANNER)

    monkeypatch.setattr("time.sleep", sleep)
    with pytest.raises(KeyboardInterrupt):
        learner.keep_learning(3600)
    assert "cannot finish a round" in caplog.text


@pytest.mark.parametrize(
    ("benign", "beacons", "cause"),
    [
        ((104, 100, 60), (20, 20), None),
        ((130, 100, 60), (20, 20), "more false alarms"),
        ((100, 1, 99), (20, 0), None),
        ((10, 100, 90), (19, 20), "less of the confirmed beacon"),
        ((400, None, 0), (0, None), None),
        ((600, None, 0), (20, None), "over 5%"),
    ],
)
def test_what_counts_as_worse(benign, beacons, cause):
    attacks = {
        "flood": Alarms(flows=9000, new=9000, current=benign[1] and 5000, disputed=4000),
        "beacon": Alarms(flows=20, new=beacons[0], current=beacons[1], disputed=1),
    }
    false = Alarms(flows=10_000, new=benign[0], current=benign[1], disputed=benign[2])
    since = datetime.fromtimestamp(START, UTC)
    found = objection(Comparison(against=1, since=since, benign=false, attacks=attacks, earlier_attacks={}))
    assert cause in found if cause else found is None
