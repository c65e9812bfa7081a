from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import redshank
from redshank.lab.simulator import office_day
from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.settings import WindowSettings
from redshank.schema.tables import FLOWS, conform
from redshank.sources import ordering
from tests.support.tables import utc

START = utc("2024-05-01 10:00:00")
ROWS = conform(pl.DataFrame({"src_port": range(5000)}), FLOWS).with_columns(
    **dict.fromkeys(("start", "end"), START + pl.duration(seconds=10 * pl.col("src_port").cast(pl.Int64))),
    src_ip=pl.col("src_port").cast(FLOWS["src_ip"]),
)


def through(flows):
    batches = [{"flows": rows, "dns": rows.head(1)} for rows in flows.iter_slices(1000)]
    passed = list(ordering.in_order(batches, ledger := Ledger()))
    assert sum("dns" in batch for batch in passed) == len(batches)
    return pl.concat(batch["flows"] for batch in passed if "flows" in batch), ledger.notes


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr(ordering, "_RUN_ROWS", 2000)
    monkeypatch.setattr(ordering, "_PIECE_ROWS", 700)


@pytest.mark.parametrize("flows", [ROWS.reverse(), ROWS.sample(fraction=1, shuffle=True, seed=1)])
def test_a_disordered_log_is_sorted_through_a_file(short_runs, flows):
    ordered, notes = through(flows)
    assert_frame_equal(ordered, ROWS)
    assert notes == ["the flows were not in order of time, and were sorted"]


def test_long_flows_in_order_of_start_are_left_alone():
    lengths = pl.Series(np.random.default_rng(1).integers(5, size=len(ROWS)))
    flows = ROWS.with_columns(end=pl.col("start") + pl.lit(lengths) * timedelta(hours=1))
    assert through(flows)[0].equals(flows)


def test_a_missing_temporary_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(FileError, match="gone: the flows could not be sorted"):
        through(ROWS.reverse())


def test_a_shuffled_log_gives_the_incidents_of_an_ordered_one(tmp_path):
    flows = office_day(3, hosts=5).flows().unique("end", keep="first", maintain_order=True)
    flows.write_parquet(tmp_path / "ordered")
    flows.sample(fraction=1, shuffle=True, seed=1).write_parquet(tmp_path / "shuffled")
    settings = redshank.Settings(windows=WindowSettings(pane_rows=len(flows) // 3))
    ordered, shuffled = (
        redshank.analyze(tmp_path / name, only="baseline", leads=True, settings=settings)
        for name in ("ordered", "shuffled")
    )
    assert shuffled == ordered != []
