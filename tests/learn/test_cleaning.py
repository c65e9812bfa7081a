from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from redshank.learn.cleaning import clean
from redshank.learn.contract import Training
from redshank.learn.model_file import load_model, save_model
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


@pytest.mark.parametrize("name", ["auto", "gamma", "kmeans", "single-linkage", "ocsvm", "isolation-forest"])
def test_cleaning_away_a_benign_cluster_changes_no_alarm(name):
    benign, attacks = traffic(1, 950, 50), np.random.default_rng(2).normal(0, 4, (200, 8))
    rows = np.vstack([traffic(3, 950, 50), attacks])
    cleaned, whole = (make_detector(name, clean=clean).fit(benign) for clean in (True, False))
    assert any("cleaning" in note for note in cleaned.model_.about["notes"])
    assert (cleaned.predict(rows) == whole.predict(rows)).all()
    assert cleaned.model_.threshold == whole.model_.threshold


def test_a_flood_of_a_declared_share_raises_alarms():
    model = make_detector("ocsvm", hidden_attacks=0.07).fit(traffic(1, 950, 50))
    alarms = model.predict(traffic(2, 1000, 100)) == -1
    assert alarms[:1000].mean() < 0.05 < 0.95 < alarms[1000:].mean()


@pytest.mark.parametrize("name", ["isolation-forest", "auto"])
def test_both_fits_are_saved_and_read_columns_as_they_read_rows(name, tmp_path):
    frame = pl.DataFrame(traffic(1, 950, 50)).with_columns(service=pl.Series(["dns", "http"] * 500))
    model = make_detector(name).fit(frame).model_
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").score(frame).equals(model.score(frame))
    assert model.scorer.lower.factors.max() > 1
    assert np.allclose(model.lone_outputs(model.encoder(frame)), model.outputs(frame))
    for damage in ({"spread": 0.0}, {"depth": -1.0}, {"gate": 1e300}):
        with pytest.raises(ValueError, match="tiers are out of range"):
            replace(model, scorer=replace(model.scorer, **damage)).check()
