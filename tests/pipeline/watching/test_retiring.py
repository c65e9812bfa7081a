from datetime import timedelta

import polars as pl
import pytest

from redshank import Settings
from redshank.detect.engine import Engine
from redshank.detect.registry import choose_detectors
from redshank.pipeline.run import start_run
from redshank.pipeline.watching.case import Case
from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.ledger import Ledger
from redshank.schema.settings import WindowSettings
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
