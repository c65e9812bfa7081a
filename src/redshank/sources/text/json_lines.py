"""One JSON object a line."""

from contextlib import suppress

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.tables import Columns
from redshank.sources.text.lines import LineBlock
from redshank.sources.text.records import skip_rows


def read_json_lines(block: LineBlock, schema: Columns, account: Account) -> pl.DataFrame:
    """The given fields and `line`. A value of another type is null, except that anything can be read as a string.

    Lines that are not JSON are counted here, as read and as skipped. The rows returned are the caller's to count.
    """
    with suppress(pl.exceptions.ComputeError):
        if len(rows := _parse(block.data, schema)) == block.count:
            return rows.with_columns(block.numbers())
    lines = block.texts()
    text = pl.col("text").str.strip_chars()
    is_object = text.str.starts_with("{") & text.str.json_path_match("$").is_not_null()
    sound = skip_rows(lines, {"not a JSON object": ~is_object}, account)
    account.read += len(lines) - len(sound)
    return _parse(sound.select(text.str.join("\n").cast(pl.Binary)).item(), schema).with_columns(sound["line"])


def _parse(data: bytes, schema: Columns) -> pl.DataFrame:
    return pl.read_ndjson(data, schema=schema, ignore_errors=True) if data else pl.DataFrame(schema=schema)
