"""Exported trees give the library's outputs, whichever kernel runs them."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from redshank.learn.columns import Columns
from redshank.learn.encoding import Encoder
from redshank.learn.scorers.trees import export_forest, export_isolation_forest, export_lightgbm
from redshank.learn.scorers.trees.layouts import Sweep, Walk
from tests.support.connections import connections

FRAME = connections(1300)[0]
COLUMNS = Encoder.fit(FRAME, FRAME).encode(FRAME)
ROWS = COLUMNS.rows()


def assert_matches(trees, expected, rows=ROWS):
    assert trees.check(rows.shape[1]) == expected.shape[1]
    assert np.allclose(trees(rows), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("codes", [(0, 1), (0, 1, 2), (0, 2), (0, 1, 3)])
@pytest.mark.parametrize(
    ("model", "export"),
    [
        (DecisionTreeClassifier(random_state=0), export_forest),
        (RandomForestClassifier(11, min_samples_leaf=3, random_state=0), export_forest),
        (ExtraTreesClassifier(8, random_state=0), export_forest),
        (LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1), export_lightgbm),
        (LGBMClassifier(n_estimators=3, num_leaves=300, min_child_samples=1, n_jobs=1, verbose=-1), export_lightgbm),
        (LGBMClassifier(n_estimators=3, min_child_samples=5000, n_jobs=1, verbose=-1), export_lightgbm),
    ],
)
def test_classifiers_match_even_with_classes_that_they_never_saw(model, export, codes):
    model.fit(ROWS[:900], np.random.default_rng(0).choice(codes, 900))
    expected = np.zeros((len(ROWS), codes[-1] + 1))
    expected[:, codes] = model.predict_proba(ROWS)
    assert_matches(export(model, codes[-1] + 1), expected)


@pytest.mark.parametrize("settings", [{}, {"max_features": 3}, {"max_samples": 2}, {"max_samples": 1000}])
def test_isolation_forests_match(settings):
    forest = IsolationForest(n_estimators=10, random_state=0, **settings).fit(ROWS)
    trees = export_isolation_forest(forest)
    assert_matches(trees, -forest.score_samples(ROWS)[:, None])
    assert np.array_equal(trees.of_columns(COLUMNS), trees(ROWS))
    assert np.allclose(Walk(trees).sums(COLUMNS, 1), Sweep(trees).sums(Columns.of(ROWS), 1))


def test_a_threshold_between_neighbouring_floats_still_parts_them():
    rows = np.array([[1000 + step * 2**-14] for step in range(4)], np.float32)
    tree = DecisionTreeClassifier().fit(rows, [0, 1, 0, 1])
    assert_matches(export_forest(tree, 2), np.eye(2)[[0, 1, 0, 1]], rows)
