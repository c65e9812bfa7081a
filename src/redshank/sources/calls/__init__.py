"""System-call traces, from auditd, strace, and the ADFA-LD and UNM data sets.

Each reader has a `FORMAT` and yields frames of the `calls` table. `read_calls` streams them, and `read_traces` holds
them all, with a name and a label for each trace.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.tables import CALLS, empty
from redshank.sources.calls import adfa, auditd, strace, unm
from redshank.sources.calls.labels import label_of
from redshank.sources.calls.reader import TraceFormat
from redshank.sources.inputs import Input
from redshank.sources.text.lines import why_unrecognised

_FORMATS = (auditd.FORMAT, strace.FORMAT, unm.FORMAT, adfa.FORMAT)


class Traces(NamedTuple):
    calls: pl.DataFrame
    """The `calls` table without `origin`, sorted by `trace`, which counts from 0 in the order of the input."""

    traces: pl.DataFrame
    """A row for each: `trace`, `name`, `label` ("normal", a kind of attack, or null), `program` and `calls`."""


def trace_format(source: Input) -> TraceFormat | None:
    """None if the input holds no system calls."""
    found = next((each for each in _FORMATS if each.recognise(source)), None)
    if found:
        source.account.format = found.name
    return found


def read_calls(inputs: Sequence[Input]) -> Iterator[pl.DataFrame]:
    """From inputs that `trace_format` knows, one format after another."""
    groups: dict[TraceFormat | None, list[Input]] = {}
    for source in inputs:
        groups.setdefault(trace_format(source), []).append(source)
    for found, sources in groups.items():
        if found:
            yield from (calls for calls in found.read(sources) if len(calls))


def read_traces(inputs: Sequence[Input], ledger: Ledger | None = None) -> Traces:
    """Other files are passed over in a folder, and refused if named. Labels come from the names of folders."""
    from redshank.sources.formats import refuse_if_unread

    ledger, known = ledger or Ledger(), []
    for source in inputs:
        if trace_format(source):
            known.append(source)
        elif source.in_folder:
            ledger.ignored.append(source.account.name)
        else:
            cause = why_unrecognised(source, "not a system-call trace (auditd, strace, ADFA-LD or UNM)")
            raise FileError(source.account.name, cause)
    ledger.accounts += (accounts := [source.account for source in known])
    calls = pl.concat([empty(CALLS), *read_calls(known)])
    refuse_if_unread(accounts)
    if calls.is_empty():
        raise FileError(inputs[0].account.name, "no system calls were found")
    return _numbered(calls)


def _numbered(calls: pl.DataFrame) -> Traces:
    traces = calls.group_by("trace", maintain_order=True).agg(pl.first("origin", "pid", "program"), calls=pl.len())
    numbers = pl.int_range(len(traces), dtype=pl.UInt64, eager=True)
    calls = calls.drop("origin").with_columns(pl.col("trace").replace_strict(traces["trace"], numbers))
    labels = {origin: label_of(origin) for origin in traces["origin"].unique()}
    traces = traces.select(
        trace=numbers,
        name=pl.concat_str("origin", "pid", "program", separator=":", ignore_nulls=True),
        label=pl.col("origin").replace_strict(labels, return_dtype=pl.String),
        program="program",
        calls="calls",
    )
    return Traces(calls.sort("trace", maintain_order=True), traces)
