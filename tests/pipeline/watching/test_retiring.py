import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from redshank import Settings
from redshank.detect.engine import Engine
from redshank.detect.registry import choose_detectors
from redshank.pipeline.run import start_run
from redshank.pipeline.watching.anatomy import parts
from redshank.pipeline.watching.case import Case
from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.ledger import Ledger
from redshank.schema.settings import BaselineSettings, WindowSettings
from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents
from redshank.store.publishing import publish

SETTINGS = Settings(windows=WindowSettings(pane_hours=12))
DAYS, SCANS_A_DAY = 12, 8


@pytest.mark.parametrize("network", ["10.1.0.0", "203.0.113.0"], ids=["from inside", "background"])
def test_weeks_of_changing_addresses_leave_the_casefile_level(traffic, sqlite_store, network):
    """Case 23. The store still ends up with what one look at everything gives."""
    flows = pl.concat(each["flows"] for each in start_run([traffic / "conn.log"]).batches())
    scan = flows.filter(pl.col("src_ip") == pl.col("src_ip").mode().first(), pl.col("state") == "REJ").head(120)
    watched, whole = (Case(Engine(choose_detectors(["port_scan"]), SETTINGS, Ledger()), SETTINGS) for _ in range(2))
    sizes = []
    for number in range(DAYS * SCANS_A_DAY):
        source = pl.lit(pl.Series([address_number(network) + number + 1], dtype=ADDRESS)).first()
        later = pl.col("start", "end") + number * timedelta(hours=24 / SCANS_A_DAY + 0.01)
        for case in (watched, whole):
            case.add({"flows": scan.with_columns(later, src_ip=source)})
        if number % SCANS_A_DAY == SCANS_A_DAY - 1:
            look = watched.look([])
            publish(sqlite_store, "sensor", look.incidents, look.since)
            watched.retire(look.retirement)
            sizes.append(len(list(watched.casefile)))
    assert max(sizes[DAYS // 2 :]) <= 4.5 * SCANS_A_DAY < len(list(whole.casefile)) / 2
    stored = [each.incident for each in list_incidents(sqlite_store, Filter(leads=True), limit=None)]
    assert len(stored) >= DAYS
    assert stored == whole.look([]).incidents


def test_a_week_of_changing_addresses_leaves_every_detector_level(traffic, monkeypatch):
    """Case 23, with limits so low that the first days reach them."""
    monkeypatch.setattr("redshank.detect.baseline.detector._LEAST_RECENT", 400)
    flows = pl.concat(each["flows"] for each in start_run([traffic / "conn.log"]).batches()).filter(state="SF")
    settings = Settings(windows=WindowSettings(max_state_rows=400), baseline=BaselineSettings(max_hosts=16))
    engine, sizes = Engine(choose_detectors(()), settings, Ledger()), []
    first = pl.lit(pl.Series([address_number("44.0.0.0")], dtype=ADDRESS)).first()
    for day in range(12):
        scattered = (pl.int_range(pl.len()) + day * len(flows)) * 1_000_003 % (1 << 26)
        later = pl.col("start", "end") + day * timedelta(hours=24.01)
        list(engine.add({"flows": flows.with_columns(later, dst_ip=first + scattered.cast(ADDRESS))}))
        sizes.append(sum(_bytes_of(each) for _, each in parts(engine)))
    assert sizes[11] - sizes[4] < 16 * 7 * len(flows)  # less than the week's addresses alone would take


def _bytes_of(part):
    if isinstance(part, pl.DataFrame | pl.Series):
        return part.estimated_size()
    return part.nbytes if isinstance(part, np.ndarray) else sys.getsizeof(part)
