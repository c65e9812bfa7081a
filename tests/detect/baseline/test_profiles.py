import numpy as np
import polars as pl

from redshank import Settings
from redshank.detect.baseline import profiles
from redshank.detect.baseline.flow_rows import home_flows
from redshank.detect.outcomes import with_outcomes
from redshank.pipeline.run import start_run
from tests.support.sites import browsing


def records(panes, between=lambda counted: None):
    counted = profiles.Profiles(Settings())
    for pane in panes:
        list(counted.add(pane))
        between(counted)
    list(counted.finish())
    return counted.records[: counted.hosts.size]


def widen_held_rows(counted):
    """As the checkpoints of version 0.1.0 have them."""
    assert counted._held
    counted._held = [rows.cast(pl.Int64).fill_null(0) for rows in counted._held]


def test_neither_the_size_of_a_slice_nor_an_older_checkpoint_changes_a_count(flow_file, monkeypatch):
    flows = pl.concat(batch["flows"] for batch in start_run([flow_file(browsing(30))]).batches())
    flows = home_flows(with_outcomes(flows).with_columns(from_home=True, to_home=False))
    panes = list(flows.iter_slices(len(flows) // 2 + 1))
    expected = records(panes)
    monkeypatch.setattr(profiles, "_ROWS_AT_ONCE", 101)
    assert expected.any()
    assert np.array_equal(records(panes, widen_held_rows), expected)
