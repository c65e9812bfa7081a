import numpy as np
import polars as pl

from redshank.learn.leakage import giveaway_warnings, shared_row_warnings, split_sizes
from redshank.learn.protocols import Split


def test_test_rows_with_a_twin_in_training_are_counted():
    rows = pl.DataFrame({"x": [1.0, np.nan, 1.0, np.nan, 1.0, 1.0], "y": ["a", None, "a", None, "b", "b"]})
    sizes = split_sizes(rows, [Split.testing("late", np.arange(6) >= 2)])
    assert "2 of 4 test rows (50.0%)" in shared_row_warnings(sizes)[0]
    assert shared_row_warnings(split_sizes(rows, [Split.testing("later", np.arange(6) >= 4)])) == []


def test_a_telling_column_is_named_even_where_attacks_are_rare():
    random = np.random.default_rng(0)
    codes = (np.arange(20_000) < 150).astype(int)
    rows = pl.DataFrame({"noise": random.random(len(codes)), "ttl": random.random(len(codes)) + 2 * codes})
    [warning] = giveaway_warnings(rows, codes, random)
    assert "'ttl' alone" in warning
    assert giveaway_warnings(rows.drop("ttl"), codes, random) == []
