from datetime import UTC, datetime, timedelta

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from redshank.detect.panes import PaneCutter
from redshank.schema.settings import WindowSettings

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


def panes(hours, batch_size):
    rows = pl.DataFrame({"end": [NOON + timedelta(hours=hour) for hour in hours], "hour": hours})
    cutter = PaneCutter("end", WindowSettings(pane_rows=5, pane_hours=10))
    cut = [pane for batch in rows.iter_slices(batch_size) for pane in cutter.add(batch)]
    return [pane["hour"].to_list() for pane in [*cut, *cutter.flush()]]


def test_a_pane_ends_by_count_or_by_time():
    assert panes([0, 1, 2, 3, 4, 5, 6, 30, 2, 41], 4) == [[0, 1, 2, 3, 4], [5, 6], [30, 2], [41]]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=30), st.integers(1, 7))
def test_panes_do_not_depend_on_the_batches(hours, batch_size):
    assert panes(hours, batch_size) == panes(hours, 100)
