from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from redshank.pipeline import evaluation
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Labelled, across, within
from redshank.schema.errors import DataError, FileError, UsageError
from tests.support.experiments import three_attacks

TREE = Plan(["decision-tree"])


def test_a_tree_beats_both_baselines_on_known_attacks_but_misses_unseen_ones():
    table = Labelled.of(three_attacks())
    known, unseen = (evaluate(within(table, protocol), TREE) for protocol in ("k-fold", "unseen"))
    majority, rule, tree = (known[name].metrics["accuracy"].value for name in ("majority", "one-rule", "decision-tree"))
    assert majority == 0.7 < rule < 0.9 < 0.99 < tree
    assert unseen["decision-tree"].metrics["mean_detection_rate"].value < 0.1
    assert known.warnings == []


@pytest.mark.parametrize("detector", ["decision-tree", "isolation-forest"])
def test_test_rows_and_their_labels_change_nothing_in_the_fit(detector, monkeypatch):
    models, train_model = [], evaluation.train_model
    monkeypatch.setattr(evaluation, "train_model", lambda *given: models.append(train_model(*given)) or models[-1])
    train, test = three_attacks(), three_attacks(seed=1)
    other = replace(test, features=test.features * 50, labels=test.labels.replace("smurf", "apache2").reverse())
    for each in (test, other):
        evaluate(across(train, each), Plan([detector], false_alarm_rate=0.05))
    first, second = models
    assert first.threshold == second.threshold
    assert first.score(test.features).equals(second.score(test.features))


def test_an_alarm_with_no_class_counts_as_the_commonest_attack_of_training_not_of_the_test():
    test = three_attacks(seed=1, sizes=(100, 0, 0, 300))
    result = evaluate(across(three_attacks(), test, "families"), Plan(["gamma"]))["gamma"]
    assert result.confusion["u2r"]["anomaly"] == 300
    assert result.classes["u2r"].recall.value == 0
    assert result.metrics["cost"].value == pytest.approx(2 * 300 / 400, abs=0.03)


def test_unlabelled_training_rows_count_as_benign():
    quiet = replace(three_attacks(sizes=(700, 0, 0, 0)), labels=None, normal=None)
    found = evaluate(across(quiet, three_attacks(seed=1)), Plan(["gamma"]))
    assert [each.metrics["detection_rate"].value for each in found.results] == [1, 0, 0]


def test_the_benign_class_may_be_spelt_differently_in_the_test():
    test = three_attacks(seed=1)
    test = replace(test, labels=test.labels.replace("normal", "BENIGN"), normal="BENIGN")
    assert evaluate(across(three_attacks(), test), TREE)["decision-tree"].classes["normal"].rows == 700


def test_times_order_the_rows_and_their_absence_is_owned_up_to():
    dataset = three_attacks()
    backwards = within(Labelled.of(replace(dataset, times=pl.Series(np.arange(1000)[::-1]))), "time-ordered")
    assert (sorted(backwards.splits[0].test), backwards.warnings) == (list(range(300)), ())
    assert "order of the rows" in within(Labelled.of(dataset), "time-ordered").warnings[0]


def test_a_setting_goes_to_the_detectors_that_have_it():
    plan = Plan(["decision-tree", "gamma"], settings={"max_depth": 1})
    assert (plan.settings_of("decision-tree"), plan.settings_of("gamma")) == ({"max_depth": 1}, {})
    assert evaluate(within(Labelled.of(three_attacks()), "hold-out"), plan)["decision-tree"].metrics["f1"].value < 0.8
    with pytest.raises(UsageError, match="did you mean 'max_depth'"):
        Plan(["decision-tree"], settings={"max_dept": 1})


def test_tables_that_cannot_be_compared_are_refused():
    dataset = three_attacks()
    with pytest.raises(FileError, match="lacks columns of the training rows: a"):
        across(dataset, replace(dataset, features=dataset.features.drop("a")))
    with pytest.raises(FileError, match="no labels to test against"):
        Labelled.of(replace(dataset, labels=None, normal=None))


def test_a_split_without_attacks_to_learn_from_is_named():
    dataset = three_attacks()
    attacks_last = replace(dataset, times=(dataset.labels != "normal").cast(pl.Int64))
    with pytest.raises(DataError, match=r"training rows of made up \(period 1\): it has only one class"):
        evaluate(within(Labelled.of(attacks_last), "time-ordered"), TREE)
