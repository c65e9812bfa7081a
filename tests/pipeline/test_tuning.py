from itertools import count

import numpy as np
import pytest

from redshank.learn.model import Model
from redshank.pipeline import tuning
from redshank.pipeline.evaluation import Plan, evaluate
from redshank.pipeline.experiments import Labelled, within
from redshank.pipeline.tuning import Search, tune
from redshank.schema.errors import RedshankError
from tests.support.experiments import three_attacks


@pytest.fixture(scope="module")
def experiment():
    return within(Labelled.of(three_attacks()), "hold-out")


@pytest.mark.parametrize("metric", ["macro_recall", "cost", "detection_at_budget"])
def test_trials_are_ranked_with_the_defaults_winning_ties_and_failures_last(experiment, metric):
    found = tune(experiment, Search("decision-tree", {"max_depth": [0, 1, 2, 3]}, metric=metric))
    assert [trial.settings["max_depth"] for trial in found.trials] == [None, 3, 2, 1, 0]
    assert (found.trials[0].number, found.best) == (1, {})
    assert "max_depth must be greater" in found.trials[-1].failure


def test_a_trial_measures_what_evaluate_does(experiment):
    found = tune(experiment, Search("decision-tree", {"max_depth": [1]}, {"min_samples_leaf": 2}))
    stump = evaluate(experiment, Plan(["decision-tree"], settings={"max_depth": 1, "min_samples_leaf": 2})).results[0]
    assert stump.metrics.items() <= found.trials[1].metrics.items()
    assert found.trials[1].metrics["macro_recall"].value == 0.5  # the benign class, and one attack of three
    assert found.best == {"min_samples_leaf": 2}


def test_scores_that_are_not_numbers_fail_a_trial(experiment, monkeypatch):
    monkeypatch.setattr(Model, "outputs", lambda _, frame: np.full((len(frame), 5), np.nan))
    with pytest.raises(RedshankError, match=r"every trial failed.*diverged"):
        tune(experiment, Search("decision-tree", trials=2))


def test_held_out_rows_without_attacks_are_refused():
    benign = within(Labelled.of(three_attacks(sizes=(100, 0, 0, 0))), "hold-out")
    with pytest.raises(RedshankError, match="must include attacks"):
        tune(benign, Search("knn"))


def test_no_trial_starts_after_the_timeout(experiment, monkeypatch):
    monkeypatch.setattr(tuning, "monotonic", count(step=10).__next__)
    found = tune(experiment, Search("decision-tree", timeout=25))
    assert (found.ending, len(found.trials)) == ("timeout", 3)
