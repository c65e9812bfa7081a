"""The University of New Mexico's traces: a process id and a call's number on each line."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from redshank.schema.tables import CALLS, conform
from redshank.sources.calls.reader import TraceFormat
from redshank.sources.inputs import Input
from redshank.sources.text.lines import first_lines, line_blocks
from redshank.sources.text.records import skip_rows

_LINE = r"^\s*(?P<pid>[0-9]{1,10})[ \t]+(?P<call>-?[0-9]{1,9})\s*$"
_MOSTLY = 0.8


def _recognise(source: Input) -> bool:
    lines = first_lines(source.head, 50)
    return sum(bool(re.match(_LINE, line)) for line in lines) > _MOSTLY * len(lines)


def _read(inputs: Sequence[Input]) -> Iterator[pl.DataFrame]:
    for source in inputs:
        source.account.unit = "lines"
        for block in line_blocks(source):
            rows = block.texts().select("line", pl.col("text").str.extract_groups(_LINE).struct.unnest())
            source.account.read += len(rows)
            rows = skip_rows(rows, {"not a process id and a call": pl.col("call").is_null()}, source.account)
            rows = rows.with_columns(origin=pl.lit(source.account.name))
            yield conform(rows.with_columns(trace=pl.struct("origin", "pid").hash()), CALLS)


FORMAT = TraceFormat("UNM trace", _recognise, _read)
