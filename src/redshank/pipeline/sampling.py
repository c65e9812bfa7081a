"""A random sample of a stream of rows, in bounded memory."""

import numpy as np
import polars as pl

MOST_FLOWS = 300_000
"""Of traffic without labels."""


class Reservoir:
    """Keeps the rows with the lowest draws, in their order. The sample does not depend on the size of the batches."""

    def __init__(self, most: int, seed: int) -> None:
        self.most, self.seen = most, 0
        self._random, self._highest = np.random.default_rng(seed), 1.0
        self._parts: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        self.seen += len(rows)
        drawn = rows.with_columns(draw=self._random.random(len(rows)))
        self._parts.append(drawn.filter(pl.col("draw") <= self._highest))
        if sum(map(len, self._parts)) > 1.5 * self.most:
            self._parts = [self._thinned()]

    def rows(self) -> pl.DataFrame:
        return self._thinned().drop("draw") if self._parts else pl.DataFrame()

    def _thinned(self) -> pl.DataFrame:
        rows = pl.concat(self._parts)
        if len(rows) > self.most:
            self._highest = float(np.partition(rows["draw"].to_numpy(), self.most - 1)[self.most - 1])
        return rows.filter(pl.col("draw") <= self._highest)
