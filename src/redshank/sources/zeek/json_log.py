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
    log = JsonLog(source.head, source.account)
    frames = (rows for block in line_blocks(source) for rows in log.rows(block))
    while some := list(islice(frames, _BLOCKS_AT_ONCE)):
        yield pl.concat(some, how="diagonal", rechunk=True)


class JsonLog:
    """Every field asked for costs time, so those of other logs are left out while the lines are all from conn."""

    def __init__(self, head: bytes, account: Account) -> None:
        self._account = account
        self._dot = "_" if b'"id_orig_h"' in head else "."
        self._is_conn = b'"conn_state"' in head

    def rows(self, block: LineBlock) -> Iterator[pl.DataFrame]:
        if self._is_conn:
            rows = _read(block, CONN_FIELDS, self._dot, Account(""))
            self._is_conn = len(rows) == block.count and not rows["conn_state"].has_nulls()
        if not self._is_conn:
            rows = _read(block, FIELDS, self._dot, self._account)
            self._is_conn = not rows["conn_state"].has_nulls()
        self._account.read += len(rows)
        yield rows


def _read(block: LineBlock, fields: Columns, dot: str, account: Account) -> pl.DataFrame:
    rows = read_json_lines(block, {name.replace(".", dot): kind for name, kind in fields.items()}, account)
    return rows.rename({name.replace(".", dot): name for name in fields})
