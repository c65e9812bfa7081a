"""Tries rules on past traffic."""

from collections import deque

from redshank.detect.engine import Engine
from redshank.detect.rules.backtest import Backtest
from redshank.detect.rules.loading import Rules
from redshank.pipeline.run import Run
from redshank.schema.rule_checks import Tried
from redshank.schema.tables import Batch
from redshank.sources.ahead import ahead
from redshank.sources.reading import Reading


def backtest(rules: Rules, run: Run) -> list[Tried]:
    test, run.wants_requests = Backtest(rules, run.settings.windows.max_state_rows), rules.needs_requests
    batches = map(_without_alerts, run.batches(rules.needs_details))
    engine = Engine(test.detectors(), run.settings, run.ledger)
    deque(
        engine.run(ahead(rules.feed(batches, run.inputs, Reading(run.settings, run.ledger, span=run.span)))), maxlen=0
    )
    if not test.has_every_host:
        run.ledger.note("too many hosts matched to count them all, so the numbers of hosts are too low")
    return test.results()


def _without_alerts(batch: Batch) -> Batch:
    return {table: rows for table, rows in batch.items() if table != "alerts"}
