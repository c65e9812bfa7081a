"""Traces as numbers, end to end in one array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from redshank.schema.errors import DataError
from redshank.schema.wording import listed

_FEWEST_CALLS = 20  # a shorter trace counts as this long, or one odd call in three would outrank a real intrusion


@dataclass(frozen=True)
class Sequences:
    calls: NDArray[np.int32]  # from 1; those past the model's own were never seen
    bounds: NDArray[np.int64]  # where each trace starts, and where the last one ends
    programs: NDArray[np.int64]  # of each trace; 0 stands for any program

    @classmethod
    def of_lengths(cls, calls: np.ndarray, lengths: np.ndarray, programs: np.ndarray) -> "Sequences":
        return cls(calls, np.append(0, np.cumsum(lengths, dtype=np.int64)), programs.astype(np.int64))

    def __len__(self) -> int:
        return len(self.programs)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.bounds)

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """The trace of each call."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def places(self) -> NDArray[np.int64]:
        """How many calls of its trace came before each."""
        return np.arange(len(self.calls)) - self.bounds[self.owners]

    def only(self, is_chosen: np.ndarray) -> "Sequences":
        return self.of_lengths(self.calls[is_chosen[self.owners]], self.lengths[is_chosen], self.programs[is_chosen])

    def cut(self, longest: int) -> "Sequences":
        firsts = np.flatnonzero(self.places % longest == 0)
        return replace(self, bounds=np.append(firsts, len(self.calls)), programs=self.programs[self.owners[firsts]])

    def with_pooled(self) -> "Sequences":
        """Each trace of a named program comes again, under program 0."""
        named = self.only(self.programs > 0)
        lengths, programs = np.append(self.lengths, named.lengths), np.append(self.programs, 0 * named.programs)
        return self.of_lengths(np.append(self.calls, named.calls), lengths, programs)

    def windows(self, ends: np.ndarray, width: int) -> NDArray[np.int32]:
        """A line for each of these calls, with those before it. Before the start of its trace, they are 0."""
        back = np.arange(width - 1, -1, -1)
        return np.asarray(self.calls.take(ends[:, None] - back, mode="clip") * (self.places[ends, None] >= back))

    def keys(self, width: int) -> NDArray[np.int64]:
        """For each call, a hash of its program and of the run of up to `width` calls that it ends."""
        from redshank.learn.traces.running.kernels import run_keys

        run_keys(self.calls, self.bounds, self.programs, width, keys := np.empty(len(self.calls), np.int64))
        return keys

    def distinct(self, width: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """A call that ends each different window, and for every call the number of its window."""
        keys = pl.Series(self.keys(width))
        ends = keys.arg_unique()
        return ends.to_numpy().astype(np.int64), keys.replace_strict(keys[ends], np.arange(len(ends))).to_numpy()

    def worst_mean(self, values: NDArray[np.float32], frame: int) -> NDArray[np.float64]:
        """For each trace, the greatest mean over `frame` calls in a row. With 0, the mean over all of it."""
        from redshank.learn.traces.running.kernels import frame_peaks

        frame = frame or len(values) + _FEWEST_CALLS
        frame_peaks(values, self.bounds, frame, peaks := np.empty(len(self)))
        return peaks / np.minimum(np.maximum(self.lengths, _FEWEST_CALLS), frame)


@dataclass(frozen=True)
class Grouped:
    """A table of calls, with each trace's together. Traces are in the order of their first calls."""

    traces: pl.DataFrame  # `trace`, `program` and the number of `calls`
    calls: pl.Series
    rows: pl.Series | None  # where each call was in the table, if that is elsewhere

    @classmethod
    def of(cls, table: object) -> "Grouped":
        if not isinstance(table, pl.DataFrame):
            raise DataError(f"traces are a Polars frame of calls, not {type(table).__name__}")
        if missing := [name for name in ("trace", "call") if name not in table.schema]:
            raise DataError(f"this is no table of system calls: it lacks {listed(missing)}")
        if table["trace"].has_nulls() or table["call"].has_nulls():
            raise DataError("some calls have no name, or belong to no trace")
        runs, rows = table["trace"].rle().struct.unnest(), None
        if runs["value"].n_unique() < len(runs):
            rows = (
                table.select("trace").with_row_index().select(pl.arg_sort_by(pl.first("index").over("trace"), "index"))
            )
            table = table[rows.to_series()]
            runs = table["trace"].rle().struct.unnest()
        named = table.get_column("program", default=pl.repeat(None, len(table), eager=True))
        programs = named.gather(runs["len"].cum_sum() - runs["len"]).cast(pl.String)
        traces = pl.DataFrame({"trace": runs["value"], "program": programs, "calls": runs["len"]})
        return cls(traces, table["call"].cast(pl.String), None if rows is None else rows.to_series())

    def numbered(self, calls: Sequence[str], programs: Sequence[str]) -> Sequences:
        numbers = _numbers(self.calls, calls)
        if numbers.has_nulls():
            numbers = _numbers(self.calls, [*calls, *self.calls.filter(numbers.is_null()).unique().sort()])
        own = _numbers(self.traces["program"], programs).fill_null(0).to_numpy()
        return Sequences.of_lengths(numbers.to_numpy(writable=True), self.traces["calls"].to_numpy(), own)


def _numbers(names: pl.Series, known: Sequence[str]) -> pl.Series:
    return names.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32) + 1
