import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from redshank.learn.ensemble import novelty
from redshank.learn.ensemble.auto import Auto
from redshank.learn.model_file import load_model, save_model
from redshank.schema.errors import DataError
from tests.support.connections import connections

FRAME, LABELS = connections(1500)
FRESH, FRESH_LABELS = connections(1000, seed=1)
BENIGN = FRAME.filter(LABELS == "normal")


def small(**settings):
    return Auto(trees=8, prototypes=64, **settings)


@pytest.fixture(scope="module")
def labelled():
    return small().fit(FRAME, LABELS)


def test_an_attack_left_out_of_training_is_found_and_gets_a_known_name():
    known = LABELS != "dos"
    predicted = small().fit(FRAME.filter(known), LABELS[known]).predict(FRESH)
    assert np.mean(predicted[FRESH_LABELS == "dos"] == "scan") > 0.9
    assert np.mean(predicted[FRESH_LABELS == "normal"] != "normal") < 0.025


def test_the_largest_share_is_the_predicted_class(labelled):
    assert (labelled.classes_[labelled.predict_proba(FRESH).argmax(axis=1)] == labelled.predict(FRESH)).all()


def test_a_small_table_is_calibrated_on_all_its_benign_rows(labelled):
    calibration = labelled.model_.about["calibration"]
    assert (calibration["benign_rows"], calibration["asked"]) == (len(BENIGN), 0.01)


@pytest.mark.parametrize(("name", "settings"), [(None, {}), ("BENIGN", {}), ("fine", {"normal": "fine"})])
def test_without_attacks_to_learn_from_alarms_are_anomalies(name, settings, tmp_path):
    learner = small(**settings).fit(BENIGN, name and [name] * len(BENIGN))
    predicted = learner.predict(FRESH)
    assert learner.classes_.tolist() == [name or "normal", "anomaly"]
    assert np.mean((predicted == "anomaly") == (FRESH_LABELS != "normal")) > 0.93
    assert (learner.classes_[learner.predict_proba(FRESH).argmax(axis=1)] == predicted).all()
    save_model(learner.model_, tmp_path / "model")
    assert load_model(tmp_path / "model").score(FRESH)["predicted"].to_list() == predicted.tolist()


def test_cleaning_keeps_a_hidden_flood_from_passing_for_benign():
    frame = connections(2000, seed=2, shares=(0.95, 0.05, 0))[0]
    tested = FRESH_LABELS != "scan"
    cleaned, raw = (
        roc_auc_score(FRESH_LABELS[tested] == "dos", small(clean=clean).fit(frame).predict_proba(FRESH)[tested, 1])
        for clean in (True, False)
    )
    assert cleaned > max(raw + 0.3, 0.85)


def test_labels_of_one_attack_alone_are_refused():
    with pytest.raises(DataError, match="only one class"):
        small().fit(FRAME[:5], ["dos"] * 5)


@pytest.mark.parametrize("labels", [None, ["normal", "dos", "dos"], ["normal", "normal", "dos"]])
def test_a_handful_of_equal_rows_still_gives_a_sound_model(labels):
    frame = pl.DataFrame({"bytes": [1.0] * 3, "service": ["http"] * 3})
    model = small().fit(frame, labels).model_
    model.check()
    assert not model.score(frame)["alarm"].any()


def test_the_approximate_axes_of_a_wide_table_are_near_the_exact_ones(monkeypatch):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(200, 23)) @ random.normal(size=(23, 60)) + random.normal(size=(200, 60))).astype("f4")
    exact = novelty._projection(rows, 0, 60, whiten=True)
    monkeypatch.setattr(novelty, "_MOST_EXACT_INPUTS", 50)
    assert np.allclose(abs(novelty._projection(rows, 0, 60, whiten=True)(rows)), abs(exact(rows)), atol=0.05)


def test_a_tall_table_gives_the_rate_its_rows_and_no_more():
    frame = connections(30_000, shares=(1, 0, 0))[0]
    about = small(max_rows=500, clean=False).fit(frame).model_.about
    assert about["calibration"]["benign_rows"] == 5000
    assert "benign folds were cut from a sample of 25,000 of 30,000 rows" in about["notes"]
