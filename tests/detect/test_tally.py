from datetime import UTC, datetime, timedelta

import polars as pl

from redshank.detect.tally import Tally
from redshank.schema.settings import WindowSettings


def at(hour):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hour)


def add(tally, hour, **counts):
    rows = pl.DataFrame({"key": list(counts), "count": list(counts.values())}).with_columns(
        start=at(hour), end=at(hour)
    )
    return dict(tally.add(rows, at(hour))["key", "count"].rows())


def test_rows_add_up_until_they_have_been_idle_for_the_window():
    tally = Tally(WindowSettings(memory_hours=24), ["key"], [pl.sum("count")])
    add(tally, 0, a=1, b=1)
    assert add(tally, 20, a=2) == {"a": 3, "b": 1}
    assert add(tally, 30, c=1) == {"a": 3, "c": 1}


def test_the_ceiling_evicts_what_is_worth_least_and_counts_it():
    tally = Tally(WindowSettings(max_state_rows=2), ["key"], [pl.sum("count")], worth=pl.col("count"))
    assert add(tally, 0, a=5, b=1, c=9) == {"a": 5, "c": 9}
    assert tally.evicted == 1
