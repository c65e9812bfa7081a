from dataclasses import replace

import numpy as np
import pytest

from redshank.learn.ensemble.surprise import fit_surprise
from redshank.learn.scorers.fusion import Named, Panel
from redshank.learn.scorers.neighbours import RelativeDistance
from redshank.learn.scorers.products import floats
from redshank.learn.scorers.views import Projection, WithRanks

ROWS = floats(np.random.default_rng(0).integers(0, 6, (300, 4)))
RANKS = WithRanks(floats(np.sort(ROWS[:50, :3].T)))
PROJECTION = Projection(1, floats([1, 1, 1]), floats([[0.6], [0.8], [0]]), floats([2, 3]))
DISTANCE = RelativeDistance(floats([[0, 0, 0, 0], [9, 0, 0, 0]]), floats([1, 4]))
SURPRISE = fit_surprise(ROWS)


def test_ranks_count_ties_as_half():
    values = ROWS[:, :3, None]
    expected = (RANKS.quantiles < values).mean(axis=2) + (RANKS.quantiles == values).mean(axis=2) / 2
    assert np.allclose(RANKS(ROWS), np.hstack([ROWS, expected]))


def test_a_projection_keeps_the_length_that_its_axes_miss():
    assert np.allclose(PROJECTION(floats([[99, 4, 5, 3]])), [[2 * 5, 3 * 2]])


def test_distances_are_measured_in_the_nearest_points_radius():
    assert DISTANCE(floats([[2, 0, 0, 0], [7, 0, 0, 0]])).tolist() == [[2], [0.5]]


def test_surprise_is_the_log_of_the_benign_share_and_keeps_rising_past_it():
    surprise = fit_surprise(np.linspace(0, 1, 10_000)[:, None])
    inside, beyond = np.split(surprise(floats([[0.5], [0.9], [0.999], [1], [2], [3]]))[:, 0], 2)
    assert np.allclose(inside, -np.log([0.5, 0.1, 0.001]), atol=0.1)
    assert (np.diff(beyond) > 0).all()


def test_a_value_that_all_benign_rows_share_is_no_surprise():
    usual, other = fit_surprise(np.zeros((500, 1)))(floats([[0], [1]]))[:, 0]
    assert usual < 0.01
    assert other > 5


@pytest.mark.parametrize(
    ("scorer", "cause"),
    [
        (WithRanks(floats(np.zeros((5, 2)))), "too many"),
        (replace(PROJECTION, first=2), "do not exist"),
        (replace(PROJECTION, first=-1), "do not exist"),
        (replace(DISTANCE, radii=floats([1, 0])), "above 0"),
        (replace(SURPRISE, levels=-SURPRISE.levels), "do not ascend"),
        (Panel(()), "members"),
        (Panel((DISTANCE, replace(PROJECTION, first=2))), "do not exist"),
        (Named(PROJECTION, DISTANCE, 0.0), "more than one score"),
    ],
)
def test_parts_that_do_not_fit_are_refused(scorer, cause):
    with pytest.raises(ValueError, match=cause):
        scorer.check(4)


def test_scores_that_differ_only_by_rounding_are_equally_surprising():
    twins = np.array([[5], [np.nextafter(np.float32(5), np.float32(6))]], np.float32)
    benign = np.vstack([np.linspace(0, 4, 900, dtype=np.float32)[:, None], np.repeat(twins, 50, axis=0)])
    lower, higher = fit_surprise(benign)(twins)[:, 0]
    assert lower == pytest.approx(higher, abs=1e-4)
