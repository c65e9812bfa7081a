"""How far the data's clock has surely come. A flow is told only after it has timed out, so the promise lags."""

import time

from redshank.schema.protocols import SECOND
from redshank.schema.settings import MeterSettings
from redshank.schema.tables import CLOCKS, Batch
from redshank.sources.text.notes import LATENESS

_LAST_ROWS = 101  # whose median is taken, so that a few wild times move nothing


def wall_clock() -> int:
    return time.time_ns() // 1000


class Watermark:
    def __init__(self, promised: int, meter: MeterSettings, patience: float | None) -> None:
        """After `patience` seconds without a row the wall clock takes over, as it does for data that keeps pace."""
        self.promised, self.late_rows, self._patience = promised, 0, patience
        self._lateness = max(LATENESS, round(2 * max(meter.idle_seconds, meter.tcp_idle_seconds) * SECOND))
        self._reached, self._heard_at, self._keeps_pace = 0, time.monotonic(), False

    @property
    def is_live(self) -> bool:
        return self._keeps_pace or (self._patience is not None and self._silence >= self._patience)

    def count_late(self, batch: Batch) -> None:
        for table, rows in batch.items():
            self.late_rows += int((rows[CLOCKS[table]].to_physical() < self.promised).sum())

    def see(self, batch: Batch) -> None:
        clocks = [rows[CLOCKS[table]].to_physical()[-_LAST_ROWS:].sort() for table, rows in batch.items() if len(rows)]
        if clocks:
            self._reached = min(wall_clock(), *(each[(len(each) - 1) // 2] for each in clocks))
            self._heard_at, self._keeps_pace = time.monotonic(), wall_clock() - self._reached <= self._lateness

    def advance(self) -> int:
        reached = self._reached
        if self.is_live:
            reached = reached + round(self._silence * SECOND) if self._keeps_pace else wall_clock()
        self.promised = max(self.promised, reached - self._lateness)
        return self.promised

    @property
    def _silence(self) -> float:
        return time.monotonic() - self._heard_at
