"""The state of a detector: a bounded frame of sums by key, over a sliding window of event time."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from redshank.schema.settings import WindowSettings


class Tally:
    """Rows with the same key are merged by `sums`, which must give the same result however rows are grouped first.

    Every row has a `start` and an `end`. A row is forgotten once it has been idle for the length of the window, or
    of the history. At the
    ceiling, the rows of least `worth` go first, and of those the longest idle.
    """

    def __init__(
        self,
        settings: WindowSettings,
        keys: Sequence[str],
        sums: Sequence[pl.Expr],
        worth: pl.Expr | None = None,
        is_history: bool = False,
    ) -> None:
        hours = 24 * settings.history_days if is_history else settings.memory_hours
        self._memory, self._most_rows = timedelta(hours=hours), settings.max_state_rows
        self._keys, self._worth = list(keys), pl.col("end") if worth is None else worth
        self._sums = [pl.min("start"), pl.max("end"), *sums]
        self.rows = pl.DataFrame()
        self.evicted = 0

    def add(self, rows: pl.DataFrame, now: datetime) -> pl.DataFrame:
        """Merge in more rows, and return all that are remembered."""
        if len(self.rows):
            remembered = self.rows.filter(pl.col("end") >= now - self._memory)
            rows = pl.concat([remembered, rows[remembered.columns]], how="vertical_relaxed")
        self.rows = rows.group_by(self._keys).agg(self._sums)
        if len(self.rows) > self._most_rows:
            self.evicted += len(self.rows) - self._most_rows
            tie_break = pl.struct(self._keys).hash(0)
            self.rows = self.rows.top_k(self._most_rows, by=[self._worth, pl.col("end"), tie_break])
        return self.rows
