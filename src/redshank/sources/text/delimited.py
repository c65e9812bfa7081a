"""Tables in delimited text, as a program wrote them or as a spreadsheet saved them again. Cells come out as text."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from redshank.schema.errors import FileError
from redshank.schema.ledger import NOT_NEEDED, Account
from redshank.sources.inputs import Input
from redshank.sources.text.lines import LineBlock, line_blocks
from redshank.sources.text.numbers import decimal_mark
from redshank.sources.text.records import skip_rows

SEPARATORS = ",\t;|"
_TOP_LINES = 20  # titles and export details may come before the table
_SAMPLE_LINES = 100
LONGEST_HEADER = 1 << 16
_TELLING_LETTERS = 40  # of a heading; a pattern of very many would be too large to compile
_LINE, _TEXT = pl.col("line"), pl.col("text")

Spellings: TypeAlias = Mapping[str, Sequence[str]]
"""For each column wanted, the headings that it may have, as `heading_key` gives them. The first that is found wins."""


@dataclass(frozen=True)
class Layout:
    separator: str
    headings: tuple[str, ...]  # as `heading_key` gives them
    first_line: int  # of the rows, numbered from 1
    decimal_mark: str | None = None  # None where the top of the file does not show it

    def places(self, columns: Spellings) -> dict[str, int]:
        """Where those of the columns are that the table has."""
        found = {name: [key for key in keys if key in self.headings] for name, keys in columns.items()}
        return {name: self.headings.index(keys[0]) for name, keys in found.items() if keys}

    def heading_pattern(self, place: int) -> str:
        """Matches any spelling of a column's heading."""
        key = self.headings[place]
        return r"[\W_]*".join(["(?i)^", *key[:_TELLING_LETTERS], "$" * (len(key) <= _TELLING_LETTERS)])

    def require(self, columns: Spellings, names: Sequence[str], account: Account) -> None:
        places = self.places(columns)
        if missing := [columns[name][0] for name in names if name not in places]:
            raise FileError(account.name, f"the header lacks these columns: {', '.join(missing)}")


def heading_key(heading: str) -> str:
    """Only a heading's letters and digits, in lower case, so that `Src IP` is `src_ip`."""
    return re.sub(r"[\W_]", "", heading.lower())


def find_header(head: bytes, is_header: Callable[[set[str]], bool], separators: str = SEPARATORS) -> Layout | None:
    """The layout of a table, if the heading keys of a line near the top satisfy `is_header`."""
    for number, separator, cells in top_rows(head, separators):
        if is_header(set(headings := [heading_key(cell) for cell in cells])):
            return make_layout(head, separator, headings, number + 1)
    return None


def find_first_row(
    head: bytes, headings: Sequence[str], is_row: Callable[[list[str]], bool], separators: str = SEPARATORS
) -> Layout | None:
    """The layout of a table without a header, if a line near the top has a cell for each heading and is a row.

    Lines above that one are read too: with no header to end a title, they may be damaged rows.
    """
    for _, separator, cells in top_rows(head, separators):
        if len(cells) >= len(headings) and is_row(cells):
            return make_layout(head, separator, [*headings, *[""] * (len(cells) - len(headings))], 1)
    return None


def read_rows(
    source: Input, layout: Layout, columns: Spellings, footer: str | None = None, spills: bool = False
) -> Iterator[pl.DataFrame]:
    """Those of the columns that the table has, as trimmed text or null, and each row's `line`.

    Rows are counted as read, and those of the wrong width as skipped. Empty rows, and lines that match the pattern
    `footer`, are no rows. `spills` allows more cells than headings, where a last column holds unquoted separators.
    """
    places = layout.places(columns)
    source.account.unit = "rows"
    for block in line_blocks(source):
        lines = row_lines(block, layout)
        if footer:
            lines = lines.filter(~_TEXT.str.contains(footer))
        source.account.read += len(lines)
        if len(lines) and len(rows := cut_lines(lines, layout, places, spills, source.account)):
            yield rows


def row_lines(block: LineBlock, layout: Layout) -> pl.DataFrame:
    """The lines below the header that hold more than separators."""
    return block.texts().filter(layout.first_line <= _LINE, _TEXT.str.contains(r"[^\s,;|\"`]"))


def _top_lines(head: bytes, count: int) -> list[str]:
    return [
        line[:LONGEST_HEADER].decode("utf-8-sig", "replace").partition("\r")[0]
        for line in head.split(b"\n", count)[:count]
    ]


def _split(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def top_rows(head: bytes, separators: str) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(_top_lines(head, _TOP_LINES), 1):
        if not line.startswith(("{", "[")):  # JSON has commas and names too
            yield from ((number, mark, _split(line, mark)) for mark in separators if mark in line)


def make_layout(head: bytes, separator: str, headings: Sequence[str], first_line: int) -> Layout:
    cells = (cell for line in _top_lines(head, _SAMPLE_LINES)[first_line - 1 :] for cell in _split(line, separator))
    return Layout(separator, tuple(headings), first_line, decimal_mark(cells) or ("." if separator in ", " else None))


def cut_lines(
    lines: pl.DataFrame, layout: Layout, places: dict[str, int], spills: bool, account: Account
) -> pl.DataFrame:
    """Each line is split by itself, so that a stray quote cannot swallow the lines that follow."""
    is_quoted = bool(lines["text"].str.contains('"', literal=True).any())
    cells = _cells(lines["text"], layout.separator, is_quoted)
    wanted = (_cell(place, is_quoted).alias(name) for name, place in places.items())
    rows = cells.to_frame().select(lines["line"], *wanted)
    name, place = next(iter(places.items()))
    width = len(layout.headings)
    faults = {
        NOT_NEEDED + "a repeated header": pl.col(name).str.contains(layout.heading_pattern(place)),
        f"not {width} fields": pl.lit(_is_misfit(cells, width, spills)),
    }
    return skip_rows(rows, faults, account)


def _cells(texts: pl.Series, separator: str, is_quoted: bool) -> pl.Series:
    if separator == " ":
        return texts.str.strip_chars().str.replace_all("  +", " ").str.split(" ")
    if not is_quoted:
        return texts.str.split(separator)
    mark = re.escape(separator)
    cell = f'( *"(?:[^"]|"")*" *|[^{mark}]*){mark}'
    return (texts + separator).str.replace_all(cell, "$1\n").str.strip_suffix("\n").str.split("\n")


def _is_misfit(cells: pl.Series, width: int, spills: bool) -> pl.Series:
    """Cells beyond the last heading do no harm if they are empty."""
    counts = cells.list.len()
    if spills or not (counts > width).any():
        return counts < width
    return (counts < width) | cells.list.slice(width).list.join("").str.contains(r'[^\s"]')


def _cell(place: int, is_quoted: bool) -> pl.Expr:
    cell = _TEXT.list.get(place, null_on_oob=True).str.strip_chars()
    if is_quoted:
        inside = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        cell = pl.when(cell.str.starts_with('"')).then(inside.str.strip_chars()).otherwise(cell)
    return pl.when(cell != "").then(cell)
