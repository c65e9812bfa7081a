"""A fitted detector of traces, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from redshank.learn.model import NOVEL
from redshank.learn.scorers.scorer import require, require_array
from redshank.learn.state import State
from redshank.learn.traces.judges.judge import Judge
from redshank.learn.traces.sequences import Grouped, Sequences
from redshank.schema.errors import DataError

NORMAL, MOST_CALLS = "normal", 4096


@dataclass(frozen=True)
class TraceModel:
    """Takes a Polars frame with `trace`, `call` and perhaps `program`. Traces may interleave."""

    calls: tuple[str, ...]
    programs: tuple[str, ...]
    judge: Judge
    thresholds: NDArray[np.float64]  # for any program, and then for each of `programs`
    about: Mapping[str, Any]
    users: State | None = None  # the programs and hours of login users, for `analyze`

    def score(self, calls: pl.DataFrame) -> pl.DataFrame:
        """A row for each trace, in the order of their first calls.

        The columns are `trace`, `program`, the number of `calls`, `new_program` (it has no profile, and is judged by
        all programs together), `threshold`, `score` (higher is more suspicious), `alarm` and `predicted`.
        """
        grouped = Grouped.of(calls)
        traces = self._numbered(grouped)
        scores = self.judge.scores(traces) if len(traces) else np.empty(0)
        alarm = pl.col("score") > pl.col("threshold")
        return grouped.traces.with_columns(
            new_program=pl.col("program").is_not_null() & pl.Series(traces.programs == 0),
            threshold=self.thresholds[traces.programs],
            score=scores,
        ).with_columns(alarm=alarm, predicted=pl.when(alarm).then(pl.lit(NOVEL)).otherwise(pl.lit(NORMAL)))

    def surprise(self, calls: pl.DataFrame) -> pl.Series:
        """For each row, how unexpected the call is after those before it in its trace.

        It is 0 or 1 for `stide`, up to 1 for `ripper`, and in nats for the others.
        """
        grouped = Grouped.of(calls)
        values = pl.Series("surprise", self.judge.surprise(self._numbered(grouped)) if len(calls) else [], pl.Float32)
        return values if grouped.rows is None else values.gather(grouped.rows.arg_sort())

    def check(self) -> None:
        """Raise ValueError unless the parts fit together, and it is safe to score with them."""
        require(0 < len(self.calls) <= MOST_CALLS, "the calls are too many, or none")
        require(all(len(set(each)) == len(each) for each in (self.calls, self.programs)), "a name comes twice")
        require_array("thresholds", self.thresholds, np.float64, len(self.programs) + 1)
        self.judge.check(len(self.calls), len(self.programs))

    def _numbered(self, grouped: Grouped) -> Sequences:
        traces = grouped.numbered(self.calls, self.programs)
        if len(traces) and traces.calls.min() > len(self.calls):
            forms = {call.isdigit() for call in self.calls}
            if forms.isdisjoint(call.isdigit() for call in grouped.calls.unique()):
                trained, given = ("numbers", "names") if True in forms else ("names", "numbers")
                raise DataError(f"the model knows calls by their {trained}, and these traces give {given}")
        return traces
