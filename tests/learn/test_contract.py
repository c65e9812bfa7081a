"""What every detector in the registry promises."""

import functools
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone, is_classifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import redshank
from redshank.learn.model_file import save_model
from redshank.learn.registry import DETECTORS, make_detector
from redshank.schema.errors import DataError, UsageError
from tests.support.connections import connections

FRAME, LABELS = connections(1500)
FRESH, FRESH_LABELS = connections(700, seed=1)
INSTALLED = [name for name, entry in DETECTORS.items() if entry.is_installed]
CLASSIFIERS = [name for name in INSTALLED if is_classifier(make_detector(name))]
ONE_CLASS = [name for name in INSTALLED if name not in CLASSIFIERS]
SMALLER = {"n_estimators": 12, "trees": 8, "prototypes": 64}
SMALLER |= {"population": 40, "generations": 20, "runs": 2, "max_rules": 6}
SMALLER |= {"subspaces": 8}
SMALLER_NETWORKS = {"epochs": 3, "learning_rate": 0.02, "steps": 1, "filters": 8, "later_filters": 8}
SMALLER_NETWORKS |= {"pretraining_epochs": 1, "sweeps": 1}

every_detector = pytest.mark.parametrize("name", INSTALLED)


def small(name, **settings):
    known = make_detector(name).get_params()
    smaller = SMALLER_NETWORKS if DETECTORS[name].family == "neural" else SMALLER
    return make_detector(name, **{key: value for key, value in smaller.items() if key in known} | settings)


assert_alike = functools.partial(assert_frame_equal, rel_tol=1e-4, abs_tol=1e-5)  # BLAS rounds by a row's position


@functools.cache
def fitted(name):
    return small(name).fit(FRAME, LABELS)


def test_the_networks_are_among_the_detectors_tested():
    pytest.importorskip("torch", reason="the extra deep is not installed")
    assert list(DETECTORS) == INSTALLED


@pytest.fixture
def graphs_reused(name, monkeypatch):
    """Half of scikit-learn's fits repeat an earlier one. Each still trains, but equal weights are exported once."""
    if DETECTORS[name].family != "neural":
        return
    from redshank.learn.neural.export import export

    graphs = {}

    def exported(network, rows):
        key = repr(network), rows.tobytes(), *(each.numpy().tobytes() for each in network.state_dict().values())
        if key not in graphs:
            graphs[key] = export(network, rows)
        return graphs[key]

    for module in ("classifier", "detector", "kitnet"):
        monkeypatch.setattr(f"redshank.learn.neural.{module}.export", exported)


@every_detector
@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("graphs_reused")
def test_scikit_learns_own_checks_pass(name):
    results = check_estimator(small(name), on_fail=None, on_skip=None)
    assert len(results) > 30
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@every_detector
def test_it_works_in_a_pipeline_and_a_grid_search(name):
    def ranking(pipeline, rows, attacks):
        scores = pipeline.predict_proba(rows)[:, 1] if name in CLASSIFIERS else -pipeline.score_samples(rows)
        return roc_auc_score(attacks, scores)

    pipeline = make_pipeline(StandardScaler(), small(name))
    grid = {f"{pipeline.steps[-1][0]}__false_alarm_rate": np.array([0.05, 0.1])}
    search = GridSearchCV(pipeline, grid, scoring=ranking, cv=2, error_score="raise", refit=False)
    assert search.fit(FRAME.drop("service")[:500].to_numpy(), LABELS[:500] != "normal").best_score_ > 0.85


@every_detector
def test_attacks_score_higher_and_alarms_follow_the_score(name):
    model = fitted(name).model_
    table = model.score(FRESH)
    assert table.schema == {"score": pl.Float64, "alarm": pl.Boolean, "predicted": pl.String}
    assert roc_auc_score(FRESH_LABELS != "normal", table["score"]) > 0.9
    assert (table["alarm"] == (table["score"] > model.threshold)).all()
    assert (table["alarm"] == (table["predicted"] != "normal")).all()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_names_two_classes_or_many(name):
    many, two = fitted(name), small(name).fit(FRAME, np.where(LABELS == "normal", "normal", "attack"))
    assert many.classes_.tolist() == ["dos", "normal", "scan"]
    assert many.score(FRESH, FRESH_LABELS) > 0.95
    assert two.score(FRESH, np.where(FRESH_LABELS == "normal", "normal", "attack")) > 0.95
    assert np.allclose(many.predict_proba(FRESH).sum(axis=1), 1)


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if DETECTORS[name].family == "classical"])
def test_without_a_rate_a_plain_classifier_predicts_the_likeliest_class(name):
    muddled = np.random.default_rng(0).choice(["normal", "dos", "scan"], 400)
    learner = small(name).fit(FRAME[:400], muddled)
    probabilities = learner.predict_proba(FRESH)
    chosen = probabilities[np.arange(len(FRESH)), np.searchsorted(learner.classes_, learner.predict(FRESH))]
    assert np.allclose(chosen, probabilities.max(axis=1))


@every_detector
def test_a_saved_model_scores_the_same(name, tmp_path):
    model = fitted(name).model_
    save_model(model, tmp_path / "model")
    loaded = redshank.load_model(tmp_path / "model")
    assert loaded.score(FRESH).equals(model.score(FRESH))
    assert (loaded.about["detector"], loaded.about["seed"], loaded.about["columns"]) == (name, 0, FRAME.columns)
    assert loaded.about["settings"].keys() == fitted(name).get_params().keys()


def test_scoring_saved_models_imports_no_training_library(tmp_path):
    for name in INSTALLED:
        save_model(fitted(name).model_, tmp_path / f"{name}.model")
    FRESH.write_parquet(tmp_path / "rows")
    code = (
        "import glob, sys, polars, redshank\n"
        "print(len([redshank.load_model(path).score(polars.read_parquet('rows')) for path in glob.glob('*.model')]),"
        " {'sklearn', 'lightgbm', 'torch', 'scipy.stats', 'scipy.sparse'} & sys.modules.keys())"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == f"{len(INSTALLED)} set()\n", result.stderr


@every_detector
def test_odd_values_are_learned_from_and_scored(name):
    odd = pl.DataFrame(
        {
            "bytes": [None, np.nan, np.inf, -np.inf, 1e308],
            "service": ["never seen", None, "", "http", "\N{SNOWMAN}"],
            "rate": [np.inf, None, -1e308, 0.0, 5e-324],
            "errors": pl.Series([None] * 5, dtype=pl.Float64),
            "constant": [np.inf, -np.inf, None, 2.0, 0.0],
        }
    )
    trained_on_them = small(name).fit(pl.concat([odd, FRAME[:400]]), ["normal"] * 5 + LABELS[:400].tolist())
    for learner in (fitted(name), trained_on_them):
        assert np.isfinite(learner.model_.outputs(odd)).all()


@every_detector
def test_a_rows_score_depends_on_neither_its_batch_nor_the_column_order(name):
    model = fitted(name).model_
    whole = model.score(FRESH)
    assert_alike(pl.concat(model.score(part) for part in (FRESH[:0], FRESH[:1], FRESH[1:8], FRESH[8:])), whole)
    assert_alike(model.score(FRESH.reverse()[:, ::-1].with_columns(extra=pl.lit("x"))).reverse(), whole)
    assert_alike(model.score(pl.concat([FRESH] * 25)), pl.concat([whole] * 25))


@every_detector
def test_the_same_seed_gives_the_same_file(name, tmp_path):
    save_model(fitted(name).model_, tmp_path / "first")
    save_model(clone(fitted(name)).fit(FRAME, LABELS).model_, tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@every_detector
@pytest.mark.parametrize("coarse", [False, True])
def test_the_false_alarm_budget_holds_on_fresh_benign_rows(name, coarse):
    def rows(frame):
        return frame.select("service", high=pl.col("errors") > 0.25) if coarse else frame

    frame, labels = connections(3000, seed=2)
    model = small(name, false_alarm_rate=0.05).fit(rows(frame), labels).model_
    calibration, benign = model.about["calibration"], connections(4000, seed=3, shares=(1, 0, 0))[0]
    assert calibration["reached"] <= calibration["asked"] == 0.05
    standard_error = np.sqrt(0.05 * 0.95 * (1 / calibration["benign_rows"] + 1 / len(benign)))
    assert model.score(rows(benign))["alarm"].mean() <= 0.05 + 3 * standard_error


@pytest.mark.parametrize("name", ONE_CLASS)
def test_a_one_class_detector_is_fitted_on_benign_rows_only(name, monkeypatch):
    learner, seen = small(name, clean=False), []
    fit_scorer = learner.fit_scorer
    monkeypatch.setattr(learner, "fit_scorer", lambda training: seen.extend(training.rows) or fit_scorer(training))
    model = learner.fit(FRAME, LABELS).model_
    benign = model.encoder(FRAME)[LABELS == "normal"]
    assert {row.tobytes() for row in seen} < {row.tobytes() for row in benign}
    assert len(seen) + model.about["calibration"]["benign_rows"] == len(benign)


@pytest.mark.parametrize("name", [name for name in INSTALLED if "max_rows" in make_detector(name).get_params()])
def test_sampling_is_reported(name):
    notes = small(name, max_rows=300).fit(FRAME, LABELS).model_.about["notes"]
    assert any("sample" in note for note in notes)


@every_detector
def test_every_setting_refuses_nonsense(name):
    for setting in make_detector(name).get_params().keys() - {"normal"}:
        for value in (-1, "plenty", float("nan")):
            with pytest.raises(UsageError, match=f"the setting {setting} must"):
                make_detector(name, **{setting: value}).fit(FRAME, LABELS)


def test_hidden_attacks_make_the_threshold_stricter_unless_their_share_is_given():
    frame = connections(4000, shares=(0.95, 0.025, 0.025))[0]
    alarms = [make_detector("gamma", hidden_attacks=share).fit(frame).predict(FRESH) == -1 for share in (0, 0.05)]
    attacks = FRESH_LABELS != "normal"
    assert alarms[0][~attacks].mean() <= 0.01
    assert alarms[0][attacks].mean() < 0.5 < alarms[1][attacks].mean()


def test_too_few_rows_for_the_rate_are_reported():
    model = small("isolation-forest", false_alarm_rate=0.0001).fit(FRAME, LABELS).model_
    assert any("too few" in note for note in model.about["notes"])


@pytest.mark.parametrize("select", ["correlation", "rough-set"])
def test_a_model_needs_only_the_selected_columns(select):
    model = small("decision-tree", select=select).fit(FRAME.with_columns(twin="rate"), LABELS).model_
    assert not {"twin", "rate"} <= set(model.encoder.columns)
    assert (model.score(FRESH[model.encoder.columns])["predicted"] == FRESH_LABELS).mean() > 0.9


@pytest.mark.parametrize(
    ("frame", "labels", "settings", "cause"),
    [
        (FRAME[:0], LABELS[:0], {}, "empty"),
        (FRAME[:2], ["normal", "normal"], {}, "only one class"),
        (FRAME[:3], ["normal", None, "dos"], {}, "labels are missing"),
        (FRAME, LABELS, {"normal": "fine"}, "no row has the benign class 'fine'"),
        (FRAME.with_columns(nested=pl.lit([1])), LABELS, {}, "'nested' holds neither numbers nor text"),
    ],
)
def test_a_table_that_cannot_be_learned_from_is_refused(frame, labels, settings, cause):
    with pytest.raises(DataError, match=cause):
        small("decision-tree", **settings).fit(frame, labels)
