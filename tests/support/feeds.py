"""Drives feeds by hand, and reads files for comparison."""

import time

from redshank.pipeline.run import Run
from redshank.schema.ledger import Ledger
from redshank.schema.settings import MeterSettings, Settings
from redshank.schema.tables import join_batches
from redshank.sources.reading import Reading

PATIENCE = 90  # seconds, which a cold kernel cache may need


def new_reading(details=False, **meter):
    return Reading(Settings(meter=MeterSettings(**meter)), Ledger(), details)


def from_files(*paths, details=False):
    run = Run(paths, Settings())
    run.takes_calls = True
    return join_batches(list(run.batches(details)))


def take_until(batches, is_done):
    """The batches, as one, up to when `is_done` is true of that."""
    taken, deadline = {}, time.monotonic() + PATIENCE
    for batch in batches:
        taken = join_batches([taken, batch])
        if is_done(taken):
            return taken
        assert time.monotonic() < deadline
    raise AssertionError("the feed ended")


def assert_same(found, expected):
    assert found.keys() == {table for table, rows in expected.items() if len(rows)}
    for table, rows in found.items():
        assert rows.equals(expected[table]), table
