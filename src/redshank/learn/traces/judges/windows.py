"""Every run of calls that was seen, as hashes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from redshank.learn.scorers.scorer import require_array
from redshank.learn.traces.judges.judge import Judge, require_width
from redshank.learn.traces.sequences import Sequences


@dataclass(frozen=True)
class KnownWindows(Judge):
    """The surprise is 1 for a call that ends a new window, and else 0."""

    window: int
    keys: NDArray[np.int64]  # shorter runs too, since a trace may start anywhere

    def surprise(self, traces: Sequences) -> NDArray[np.float32]:
        is_known = pl.Series(traces.keys(self.window)).is_in(pl.Series(self.keys).implode())
        return (~is_known).cast(pl.Float32).to_numpy(writable=True)

    def check(self, calls: int, programs: int) -> None:
        super().check(calls, programs)
        require_width(self.window)
        require_array("windows", self.keys, np.int64, None)
