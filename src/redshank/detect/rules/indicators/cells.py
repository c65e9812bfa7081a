"""Finds the indicators in the lines of a file: each whole line, or one column of a table."""

import csv
import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from redshank.detect.rules.indicators.entries import RANGE, SINKHOLE, Entries
from redshank.sources.inputs import Input
from redshank.sources.text.lines import line_blocks

_SAMPLE, _HEADER_WITHIN = 200, 5  # lines
_MOST_COLUMNS, _LONGEST_LINE = 50, 10_000
_REGULAR = 0.7  # the share of lines that have the usual number of cells, in a table
_COMMENT = r"""^[\s",;]*$|^\s*"?(?:[#;!]|//|\[Adblock|sep=.$)"""
_HEADING = re.compile(r"(?<![a-z])(ip|addr|domain|host|url|indicator|ioc|value|network|cidr|fqdn)", re.IGNORECASE)
_ABOUT_THE_LIST = re.compile(r"ref|link|source|report|comment|desc|note", re.IGNORECASE)
_TEXT = pl.col("text")


class Layout(NamedTuple):
    separator: str | None = None  # None where each line is an indicator, and perhaps a remark
    column: int = 0

    def cells(self, lines: pl.DataFrame) -> pl.DataFrame:
        if not self.separator:
            return lines.select("line", cell="text")
        is_quoted, mark = lines["text"].str.contains('"', literal=True), re.escape(self.separator)
        plain = _TEXT.str.split_exact(self.separator, self.column).struct[self.column]
        quoted = _TEXT.str.extract(rf'^(?:(?: *"(?:[^"]|"")*" *|[^{mark}]*){mark}){{{self.column}}} *"?([^"{mark}]*)')
        parts = lines.filter(~is_quoted).select("line", cell=plain), lines.filter(is_quoted).select("line", cell=quoted)
        return pl.concat(parts).with_columns(pl.col("cell").fill_null("").str.strip_chars())

    def describe(self, text: str) -> str:
        """What a line says besides its indicator."""
        if not self.separator:
            remark = re.split(r"[\s,;|#]+(?://\s*)?", re.sub(SINKHOLE, "", text.strip()).lstrip("|"), maxsplit=1)
            return "".join(remark[1:])
        cells = _split(text, self.separator)
        return ", ".join(cell for place, cell in enumerate(cells) if cell and place != self.column)


def read_lines(file: Input) -> tuple[pl.DataFrame, Layout]:
    """The `line` and `text` of all but comments and a header, and where in them to look."""
    blocks = [pl.read_lines(block.data).select(block.numbers(), text=pl.first()) for block in line_blocks(file)]
    lines = pl.concat([pl.DataFrame(schema={"line": pl.Int64, "text": pl.String}), *blocks])
    lines = lines.filter(~_TEXT.str.contains(_COMMENT))
    top = enumerate(lines["text"].head(_HEADER_WITHIN))
    place, header = next(((place, text) for place, text in top if _is_header(text)), (len(lines), ""))
    lines = pl.concat([lines[:place], lines[place + 1 :]])
    return lines, _layout(lines["text"].gather_every(len(lines) // _SAMPLE + 1).to_list(), header)


def _is_header(text: str) -> bool:
    return bool(_HEADING.search(text)) and not re.search(r"\.\S|::|dot[\])]", text)


def _layout(sample: list[str], header: str) -> Layout:
    if any(re.match(RANGE, text) for text in sample[:1]):
        return Layout()
    for separator in "\t,;|":
        rows = [_split(text, separator) for text in sample]
        names = _split(header, separator)
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if len(names) > 1 or (width > 1 and count >= _REGULAR * len(rows)):
            column = _best_column(rows, names)
            return Layout() if column is None else Layout(separator, column)
    return Layout()


def _best_column(rows: list[list[str]], names: list[str]) -> int | None:
    """The one with the most different indicators, unless its heading says that it only cites sources.

    None for a table without headings that holds nothing else, all of which is then to be read.
    """
    cells = [(place, cell) for row in rows for place, cell in enumerate(row[:_MOST_COLUMNS]) if cell]
    entries = Entries(pl.DataFrame(cells, schema={"line": pl.Int64, "cell": pl.String}, orient="row"))
    is_hosts_file = all(re.match(SINKHOLE, row[0] + " ") for row in rows)
    if is_hosts_file or (len(names) < 2 and entries.faults.is_empty()):
        return None
    found = pl.concat([entries.networks["line", "cell"], entries.domains]).unique()
    counts = Counter(found["line"].to_list())

    def merit(place: int) -> tuple[bool, bool, bool, int]:
        name = "".join(names[place : place + 1])
        is_heading = bool(_HEADING.search(name))
        return counts[place] > 0, is_heading or not _ABOUT_THE_LIST.search(name), is_heading, counts[place]

    return max(range(_MOST_COLUMNS), key=merit)


def _split(text: str, separator: str) -> list[str]:
    line = text[:_LONGEST_LINE].replace("\r", " ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
