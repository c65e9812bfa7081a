"""One JSON object a line."""

from contextlib import suppress
from typing import Any

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.tables import Columns
from redshank.sources.text.lines import LineBlock
from redshank.sources.text.records import skip_rows

_MISFITS = pl.exceptions.ComputeError, pl.exceptions.SchemaError
_TEXT = pl.col("text")


def read_json_lines(block: LineBlock, schema: Columns, account: Account) -> pl.DataFrame:
    """The given fields and `line`. Anything can be read as a string; any other value that does not fit is null.

    Lines that are not JSON are counted here, as read and as skipped. The rows returned are the caller's to count.
    """
    with suppress(*_MISFITS):
        if len(rows := _parse(block.data, schema)) == block.count:
            return rows.with_columns(block.numbers())
    lines = block.texts().with_columns(_TEXT.str.strip_chars())
    is_object = _TEXT.str.starts_with("{") & _TEXT.str.json_path_match("$").is_not_null()
    rows = _parse_halving(lines.filter(is_object), schema)
    skip_rows(lines, {"not a JSON object": ~pl.col("line").is_in(rows["line"].implode())}, account)
    account.read += len(lines) - len(rows)
    return rows


def _parse_halving(lines: pl.DataFrame, schema: Columns) -> pl.DataFrame:
    """Without the lines that are JSON and yet too much for the parser, such as one with a number of 40 digits."""
    with suppress(*_MISFITS):
        return _parse(lines.select(_TEXT.str.join("\n").cast(pl.Binary)).item(), schema).with_columns(lines["line"])
    halves = (lines[: len(lines) // 2], lines[len(lines) // 2 :]) if len(lines) > 1 else [lines.clear()]
    return pl.concat(_parse_halving(half, schema) for half in halves)


def _parse(data: bytes, schema: Columns) -> pl.DataFrame:
    if not data:
        return pl.DataFrame(schema=schema)
    with suppress(*_MISFITS):
        return pl.read_ndjson(data, schema=schema)
    # Log shippers write 80 as "80" or 80.0.
    texts, floats = (
        {name: _numbers_as(new, kind) for name, kind in schema.items()} for new in (pl.String(), pl.Float64())
    )
    rows = pl.read_ndjson(data, schema=texts, ignore_errors=True)
    return rows.select(
        pl.col(name).cast(floats[name], strict=False).cast(schema[name], strict=False) for name in schema
    )


def _numbers_as(new: pl.DataType, kind: Any) -> Any:
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _numbers_as(new, field.dtype) for field in kind.fields})
    if isinstance(kind, pl.List):
        return pl.List(_numbers_as(new, kind.inner))
    return new if kind.is_numeric() else kind
