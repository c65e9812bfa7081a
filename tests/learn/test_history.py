from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from redshank.learn import history
from redshank.learn.history import History


@pytest.mark.parametrize("batch", [1, 7, 200])
def test_windows_match_a_slow_twin_in_any_batches(batch, monkeypatch):
    monkeypatch.setattr(history, "_REACH", 12)
    hosts = [None if each == 0 else str(each) for each in np.random.default_rng(0).integers(6, size=120)]
    frame = pl.DataFrame({"src_ip": hosts, "start": [datetime(2024, 1, 1) + timedelta(0, row) for row in range(120)]})
    rows, past = np.arange(120, dtype=np.float32)[:, None], History(3)
    parts = [past.windows(frame[at : at + batch], rows[at : at + batch]).matrix() for at in range(0, 120, batch)]
    for row, window in enumerate(np.concatenate(parts).reshape(120, 4, 3)):
        earlier = [each for each in range(max(row - 12, 0), row) if hosts[row] and hosts[each] == hosts[row]][-3:]
        expected = [[each, 1, 0.25 * np.log1p(row - each)] for each in (*earlier, row)]
        assert np.allclose(window, [[0, 0, 0]] * (3 - len(earlier)) + expected)
    assert len(past._kept[0]) <= 12
