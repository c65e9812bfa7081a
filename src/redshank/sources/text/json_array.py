"""A JSON array of flat objects, however it is laid out, read without holding all of it."""

from collections.abc import Iterator

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.tables import Columns
from redshank.sources.inputs import Input
from redshank.sources.text.json_lines import read_json_lines
from redshank.sources.text.lines import BLOCK_SIZE, LineBlock
from redshank.sources.text.records import skip_rows


def read_flat_objects(source: Input, schema: Columns) -> Iterator[pl.DataFrame]:
    """The given fields, and the `line` on which each object opens. No value may hold a brace.

    Objects are counted as read, and damaged ones as skipped. Brackets and commas between them are optional.
    """
    line = 1
    for data in _whole_objects(source.chunks()):
        pieces = pl.Series("text", [data.decode(errors="replace")]).str.split("{").explode()
        breaks = pieces.str.count_matches("\n", literal=True).cast(pl.Int64).cum_sum() + line
        objects = pl.DataFrame({"line": breaks[:-1], "text": pieces[1:]})
        line = breaks[-1]
        source.account.read += len(objects)
        if len(objects):
            yield _parse(objects, schema, source.account)


def _whole_objects(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending = b""
    for chunk in chunks:
        pending += chunk
        while len(pending) >= BLOCK_SIZE:
            end = max(pending.rfind(b"{", 0, BLOCK_SIZE), 0) or BLOCK_SIZE
            yield pending[:end]
            pending = pending[end:]
    yield pending


def _parse(objects: pl.DataFrame, schema: Columns, account: Account) -> pl.DataFrame:
    text = "{" + pl.col("text").str.strip_chars_end(" \t\r\n,[]").str.replace_all("\n", " ", literal=True)
    data = objects.select(text.str.join("\n").cast(pl.Binary)).item() + b"\n"
    rows = read_json_lines(LineBlock(data, 0), schema, Account(account.name))
    is_damaged = ~pl.int_range(pl.len()).is_in(rows["line"].implode())
    return rows.with_columns(skip_rows(objects, {"not a JSON object": is_damaged}, account)["line"])
