import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from redshank.learn.cleaning import clean
from redshank.learn.contract import Training
from redshank.learn.registry import make_detector


def training_on(rows):
    return Training(rows.astype(np.float32), np.zeros(len(rows), np.int64), 1, np.random.default_rng(0), [])


def traffic(seed, benign, flood):
    random = np.random.default_rng(seed)
    return np.vstack([random.normal(size=(benign, 8)), random.normal(4, 0.05, size=(flood, 8))])


def test_a_flood_is_left_out_and_noted():
    cleaned = clean(training_on(traffic(0, 950, 50)))
    assert cleaned.rows.mean(axis=1).max() < 3
    assert len(cleaned.rows) >= 920
    assert "cleaning left out" in cleaned.notes[0]


def test_evenly_spread_rows_lose_only_their_fringe():
    assert len(clean(training_on(traffic(0, 1000, 0))).rows) >= 970


@pytest.mark.parametrize("rows", [np.ones((1000, 3)), traffic(0, 95, 5)])
def test_identical_or_few_rows_all_stay(rows):
    cleaned = clean(training_on(rows))
    assert len(cleaned.rows) == len(rows)
    assert not cleaned.notes


@pytest.mark.parametrize("name", ["gamma", "kmeans", "single-linkage", "ocsvm", "isolation-forest"])
def test_a_hidden_flood_is_still_ranked_first_within_the_budget(name):
    model, rows = make_detector(name, false_alarm_rate=0.01).fit(traffic(1, 950, 50)), traffic(2, 1000, 100)
    assert roc_auc_score(np.arange(1100) >= 1000, -model.score_samples(rows)) > 0.98
    assert np.mean(model.predict(rows[:1000]) == -1) <= 0.015
