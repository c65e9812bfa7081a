"""The state of a detector: a bounded frame of sums by key, over a sliding window of event time."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from redshank.detect.sifting import may_reach
from redshank.schema.settings import WindowSettings

_FEW_ROWS = 5000
_TIME_BITS = 55


class Tally:
    """Rows with the same key are merged by `sums`, which must leave a lone row as it is, and be associative.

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
        self._keys, self._worth = list(keys), pl.lit(0) if worth is None else worth
        self._sums = [pl.min("start"), pl.max("end"), *sums]
        self.rows = pl.DataFrame()
        self.evicted = 0

    def add(self, rows: pl.DataFrame, now: datetime) -> pl.DataFrame:
        """Merge in more rows, and return all that are remembered."""
        if not self.rows.width:
            self.rows = self._merge(rows.clear())
        remembered = self.rows.filter(pl.col("end") >= now - self._memory)
        rows = pl.concat([remembered, rows[remembered.columns]], how="vertical_relaxed")
        if len(rows) < _FEW_ROWS:
            self.rows = self._merge(rows)
        else:  # most keys occur once, and need no grouping
            repeats = may_reach(rows, self._keys, 2)
            self.rows = pl.concat([rows.filter(~repeats), self._merge(rows.filter(repeats))], how="vertical_relaxed")
        if (excess := len(self.rows) - self._most_rows) > 0:
            self.evicted += excess
            self.rows = self.rows.filter(~self._least_worthy(excess))
        return self.rows

    def _merge(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by(self._keys, maintain_order=True).agg(self._sums)

    def _least_worthy(self, count: int) -> pl.Series:
        """Worth goes by its logarithm, which leaves room for the time in one number. Ties go by position."""
        level = ((self._worth + 1).log(2) * 2).cast(pl.Int64)
        ranks = self.rows.select(level * (1 << _TIME_BITS) + pl.col("end").dt.epoch("us")).to_series().to_numpy()
        limit = np.partition(ranks, count - 1)[count - 1]
        chosen = ranks < limit
        chosen[np.flatnonzero(ranks == limit)[: count - np.count_nonzero(chosen)]] = True
        return pl.Series(chosen)
