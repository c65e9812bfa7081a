"""From cells of text to typed columns, with an account of every line that does not make it."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.text.records import skip_rows
from redshank.sources.text.values import by_distinct

Parser: TypeAlias = Callable[[pl.Series], pl.Series]
"""Gives null for a cell that it cannot read."""


class AmbiguousCellError(Exception):
    """A parser found a cell that can be read in two ways."""

    def __init__(self, cells: pl.Series, is_ambiguous: pl.Series, advice: str) -> None:
        self.row = int(is_ambiguous.arg_true()[0])
        super().__init__(f"{cells[self.row]!r} {advice}")


def parse_cells(rows: pl.DataFrame, parsers: Mapping[str, Parser], account: Account) -> pl.DataFrame:
    """Parse those of the columns that the rows have. An empty cell stays null; an unreadable one costs its row."""
    for name in [name for name in parsers if name in rows.columns]:
        try:
            values = parsers[name](rows[name]).alias(name)
        except AmbiguousCellError as error:
            raise FileError(account.name, f"line {rows['line'][error.row]}: {error}") from None
        is_unreadable = pl.lit(values.is_null() & rows[name].is_not_null())
        rows = skip_rows(rows.with_columns(values), {f"unreadable {name}": is_unreadable}, account)
    return rows


def spelled(parse: Callable[[pl.Expr], pl.Expr]) -> Parser:
    """A parser from an expression, for a column with few distinct cells."""
    return lambda cells: by_distinct(cells, value=lambda cell: parse(cell.str.strip_chars())).to_series()
