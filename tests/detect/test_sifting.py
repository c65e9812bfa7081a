from collections import Counter

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from redshank.detect.sifting import may_reach


@given(st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(0, 3), st.integers(0, 5))), st.integers(1, 8))
def test_rows_are_kept_by_the_count_or_weight_of_their_key(rows, least):
    frame = pl.DataFrame(rows, {"a": pl.Int64, "b": pl.Int64, "weight": pl.Int64}, orient="row")
    counts, weights = Counter(row[:2] for row in rows), Counter(row[:2] for row in rows for _ in range(row[2]))
    assert may_reach(frame, ["a", "b"], least).to_list() == [counts[row[:2]] >= least for row in rows]
    assert may_reach(frame, ["a", "b"], least, pl.col("weight")).to_list() == [
        weights[row[:2]] >= least for row in rows
    ]
