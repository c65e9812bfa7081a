from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.neural_network import MLPRegressor
from sklearn.svm import OneClassSVM

from redshank.learn.scorers.dense import DenseLayer, Network
from redshank.learn.scorers.kernel_machine import KernelMachine
from redshank.learn.scorers.neighbours import NeighbourDistance, NeighbourVote, nearest
from redshank.learn.scorers.products import floats

RANDOM = np.random.default_rng(0)
POINTS, ROWS = floats(RANDOM.normal(size=(301, 7))), floats(RANDOM.normal(size=(500, 7)))
CODES = RANDOM.integers(3, size=len(POINTS), dtype=np.int32)

MACHINE = KernelMachine(POINTS, 0.2, floats(RANDOM.normal(size=(301, 1))), floats([1]))
DISTANCE = NeighbourDistance(POINTS, 5, floats(np.zeros(301)))
VOTE = NeighbourVote(POINTS, 5, CODES, 3)
LAYER = DenseLayer(floats(RANDOM.normal(size=(7, 4))), floats(np.ones(4)), "softmax")


def test_a_kernel_machine_matches_libsvm():
    svm = OneClassSVM(gamma=0.2, nu=0.3).fit(POINTS)
    machine = KernelMachine(floats(svm.support_vectors_), 0.2, floats(svm.dual_coef_.T), floats(svm.intercept_))
    np.testing.assert_allclose(machine(ROWS)[:, 0], svm.decision_function(ROWS), atol=1e-4)


def test_neighbour_distances_match_the_library():
    distances, _ = NearestNeighbors(n_neighbors=5).fit(POINTS).kneighbors(ROWS)
    np.testing.assert_allclose(DISTANCE(ROWS)[:, 0], distances.mean(axis=1), rtol=1e-5)


@pytest.mark.parametrize("count", [32, 33, 120])
def test_few_neighbours_or_many_are_the_nearest_and_ties_go_to_the_first(count):
    points = floats(np.random.default_rng(1).integers(3, size=(120, 4)))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert (nearest(points, points, count)[0] == np.argsort(distances, kind="stable")[:, :count]).all()


def test_a_stored_point_is_at_no_distance_from_itself():
    assert not replace(DISTANCE, points=POINTS + 30, count=1)(POINTS + 30).any()


def test_a_point_can_be_left_out_of_its_own_neighbours():
    distances, _ = NearestNeighbors(n_neighbors=5).fit(POINTS).kneighbors()
    scorer = replace(DISTANCE, leave_self_out=True)
    np.testing.assert_allclose(scorer(POINTS)[:, 0], distances.mean(axis=1), rtol=1e-5)
    np.testing.assert_array_equal(scorer(ROWS), DISTANCE(ROWS))


def test_neighbour_votes_match_the_library():
    expected = KNeighborsClassifier(5, weights="distance").fit(POINTS, CODES).predict_proba(ROWS)
    np.testing.assert_allclose(VOTE(ROWS), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_a_network_matches_the_library(activation):
    library = MLPRegressor(hidden_layer_sizes=(9,), activation=activation, max_iter=5, random_state=0)
    library.fit(POINTS, CODES)
    layers = map(DenseLayer, map(floats, library.coefs_), map(floats, library.intercepts_), (activation, "identity"))
    np.testing.assert_allclose(Network(tuple(layers))(ROWS)[:, 0], library.predict(ROWS), atol=1e-5)


@pytest.mark.parametrize("scorer", [MACHINE, DISTANCE, VOTE, LAYER, Network((LAYER,))])
def test_outputs_do_not_depend_on_the_batch(scorer):
    whole = scorer(ROWS)
    assert whole.shape == (len(ROWS), scorer.check(7))
    for part in (slice(0), slice(3, 4), slice(101, 400)):
        np.testing.assert_allclose(scorer(ROWS[part]), whole[part], atol=1e-5)


@pytest.mark.parametrize(
    ("scorer", "damage"),
    [
        (MACHINE, {"centres": POINTS[:, :6]}),
        (MACHINE, {"centres": POINTS * np.float32(1e30)}),
        (MACHINE, {"weights": MACHINE.weights[1:]}),
        (MACHINE, {"bias": floats([np.nan])}),
        (MACHINE, {"gamma": -1.0}),
        (DISTANCE, {"count": 0}),
        (DISTANCE, {"points": POINTS[:3], "penalties": floats([0, 0, 0])}),
        (DISTANCE, {"points": POINTS.astype(np.int8)}),
        (DISTANCE, {"penalties": floats([0])}),
        (VOTE, {"codes": CODES + 1}),
        (VOTE, {"codes": CODES - 1}),
        (VOTE, {"codes": CODES[1:]}),
        (VOTE, {"classes": 1 << 40}),
        (LAYER, {"activation": "eval"}),
        (Network((LAYER,)), {"layers": (LAYER, LAYER)}),
        (Network((LAYER,)), {"layers": ()}),
    ],
)
def test_hostile_fields_are_refused(scorer, damage):
    with pytest.raises(ValueError, match=r"\w"):
        replace(scorer, **damage).check(7)
