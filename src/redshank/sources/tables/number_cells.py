"""The cells of a column of numbers, with the words that stand in for some."""

from collections.abc import Iterable

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.tables.table import LINE
from redshank.sources.text.cells import AmbiguousCellError
from redshank.sources.text.numbers import Numbers

_MISSING = ["", "-", "?", "na", "n/a", "#n/a", "null", "none", "(empty)", "<na>", "\\n", "#div/0!", "#num!"]
_WORDS = {"true": "1", "false": "0", "∞": "inf", "-∞": "-inf"}


def read_numbers(cells: pl.Series, numbers: Numbers) -> tuple[pl.Series, pl.Series]:
    """The values, and which cells are neither a number nor a way to say that it is missing."""
    values = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String and (numbers.mark != "." or values.null_count() > cells.null_count()):
        words = cells.str.strip_chars().str.to_lowercase().str.replace("\u2212", "-", literal=True)
        cells = words.replace(_WORDS).set(words.is_in(_MISSING).fill_null(False), None)
        hexadecimal = cells.str.extract("^0x(.+)").str.to_integer(base=16, strict=False)
        values = numbers.real(cells).fill_null(hexadecimal.cast(pl.Float64))
    return values.alias(cells.name), values.is_null() & cells.is_not_null()


def parse_numbers(rows: pl.DataFrame, names: Iterable[str], numbers: Numbers, account: Account) -> pl.DataFrame:
    """Rows with an unreadable number are counted as skipped."""
    for name in names:
        try:
            values, is_unreadable = read_numbers(rows[name], numbers)
        except AmbiguousCellError as error:
            raise FileError(account.name, f"line {rows[LINE][error.row]}: {error}") from None
        rows = skip_where(rows.with_columns(values), is_unreadable, f"unreadable {name}", account)
    return rows


def skip_where(rows: pl.DataFrame, is_faulty: pl.Series, reason: str, account: Account) -> pl.DataFrame:
    if not is_faulty.any():
        return rows
    account.skip_lines(reason, rows[LINE].filter(is_faulty).to_list())
    return rows.filter(~is_faulty)
