"""Zeek's logs as one JSON object a line."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.tables import Columns
from redshank.sources.inputs import Input
from redshank.sources.text.json_lines import read_json_lines
from redshank.sources.text.lines import LineBlock, line_blocks
from redshank.sources.zeek.fields import CONN_FIELDS, FIELDS

_BLOCKS_AT_ONCE = 3  # JSON is three times as long as TSV, and each frame has a fixed cost


def json_rows(source: Input) -> Iterator[pl.DataFrame]:
    frames = _block_rows(source)
    while some := list(islice(frames, _BLOCKS_AT_ONCE)):
        yield pl.concat(some, how="diagonal", rechunk=True)


def _block_rows(source: Input) -> Iterator[pl.DataFrame]:
    """Every field asked for costs time, so those of other logs are left out while the lines are all from conn."""
    dot = "_" if b'"id_orig_h"' in source.head else "."
    is_conn = b'"conn_state"' in source.head
    for block in line_blocks(source):
        if is_conn:
            rows = _read(block, CONN_FIELDS, dot, Account(""))
            is_conn = len(rows) == block.count and not rows["conn_state"].has_nulls()
        if not is_conn:
            rows = _read(block, FIELDS, dot, source.account)
            is_conn = not rows["conn_state"].has_nulls()
        source.account.read += len(rows)
        yield rows


def _read(block: LineBlock, fields: Columns, dot: str, account: Account) -> pl.DataFrame:
    rows = read_json_lines(block, {name.replace(".", dot): kind for name, kind in fields.items()}, account)
    return rows.rename({name.replace(".", dot): name for name in fields})
