import numpy as np
import polars as pl
import pytest

from redshank.learn.baselines import Majority, OneRule, best_rule


def test_the_majority_is_of_alarm_or_none_and_then_of_the_attacks():
    rows = pl.DataFrame({"x": [1, 2]})
    assert Majority(np.array([0, 0, 0, 1, 2, 2, 3]))(rows).classes.tolist() == [2, 2]
    assert Majority(np.array([0, 0, 1]))(rows).classes.tolist() == [0, 0]


def test_the_best_rule_is_not_a_column_of_identifiers():
    random = np.random.default_rng(0)
    codes = random.integers(2, size=1000)
    rows = pl.DataFrame({"name": [f"row {n}" for n in range(1000)], "size": random.normal(size=1000) + 3 * codes})
    rule = best_rule(rows, codes, random)
    assert rule.column == "size"
    assert (rule(rows).classes == codes).mean() > 0.9


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        ([1.0, 1.0, 1.0, 9.0, None], [-np.inf, np.inf, np.nan, 2.0]),
        (["a", "a", "a", "b", None], ["a", "b", None, "a"]),
    ],
)
def test_missing_values_get_a_verdict_of_their_own(trained, tested):
    rule = OneRule(pl.Series("x", trained), np.array([0, 0, 0, 1, 2]))
    assert rule(pl.DataFrame({"x": tested})).classes.tolist() == [0, 1, 2, 0]
