from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from redshank.sources.interleave import interleave


def join(parts, order):
    rows = np.concatenate([block[rows] for block, rows in parts])
    return rows if order is None else rows[order]


@given(
    st.lists(st.lists(st.integers(0, 9), min_size=1).map(sorted), min_size=1, max_size=6),
    st.integers(1, 5),
    st.integers(0, 8),
)
def test_merging_is_a_stable_sort_wherever_blocks_end(times, size, few):
    streams = [[(time, number) for time in stream] for number, stream in enumerate(sorted(times))]
    blocks = [(rows[0][0], np.split(np.array(rows), range(size, len(rows), size))) for rows in streams]
    with patch.multiple("redshank.sources.interleave", MANY=1, _FEW_ROWS=few):
        merged = np.concatenate(list(interleave(blocks, lambda block: block[:, 0], join)))
    assert list(map(tuple, merged.tolist())) == sorted(row for rows in streams for row in rows)


def test_many_short_streams_that_overlap_take_few_steps():
    blocks = [(number, [np.array([[number], [1000 + number]])]) for number in range(1000)]
    assert [len(step) for step in interleave(blocks, lambda block: block[:, 0], join)] == [2000]
