"""Flows that are still open. Each telling repeats them all, so they have a budget of bytes."""

import time
from collections.abc import Callable

from redshank.pipeline.cluster.broker.arrow import MOST_ROWS
from redshank.pipeline.cluster.broker.wire import Body, Kind, pack_rows
from redshank.pipeline.watching.backlog import filled
from redshank.pipeline.watching.pace import Pace
from redshank.schema.tables import CLOCKS, Batch

_BYTES_A_SECOND, _BYTES_A_ROW, _MOST_SAVED = 2000, 10, 1 << 20
_SHARE = 0.1  # of the time


class Interim:
    def __init__(self, seconds: float) -> None:
        self._pace, self._told = Pace(seconds, _SHARE), Batch()
        self._credit, self._credited_at = float(_MOST_SAVED), time.monotonic()

    def earn(self, rows: int) -> None:
        """For rows that were sent in earnest, and for the time that has passed."""
        before, self._credited_at = self._credited_at, time.monotonic()
        earned = rows * _BYTES_A_ROW + (self._credited_at - before) * _BYTES_A_SECOND
        self._credit = min(_MOST_SAVED, self._credit + earned)

    def news(self, ask: Callable[[], Batch]) -> dict[str, Body]:
        """One message for each table that has changed, if it is time."""
        if self._credit <= 0 or not self._pace.is_due:
            return {}
        with self._pace.doing():
            now = {table: rows.clear() for table, rows in self._told.items()} | filled(ask())
            changed = {t: rows for t, rows in now.items() if t not in self._told or not rows.equals(self._told[t])}
            self._told, bodies = now, {}
            for table, rows in changed.items():
                latest = rows.sort(CLOCKS[table], maintain_order=True)[-MOST_ROWS // 2 :]
                for body in pack_rows(table, latest, Kind.INTERIM):
                    bodies[str(table)] = body  # if it takes several, the latest rows
        self._credit -= sum(len(body.data) for body in bodies.values())
        return bodies
