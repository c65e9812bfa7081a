"""The rows of a table in delimited text. A clean block is parsed at once, and any other line by line."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from redshank.schema.ledger import NOT_NEEDED
from redshank.sources.inputs import Input
from redshank.sources.tables.number_cells import parse_numbers
from redshank.sources.tables.table import LINE
from redshank.sources.text.delimited import Layout, cut_lines, row_lines
from redshank.sources.text.lines import LineBlock, line_blocks
from redshank.sources.text.numbers import Numbers
from redshank.sources.text.records import skip_rows

_TOTAL = r'(?i)^"?(grand )?(totals?|sum)"?([,;|\t]|$)'
_FEW_COLUMNS = 3


@dataclass(frozen=True)
class TextRows:
    source: Input
    layout: Layout
    names: Sequence[str]
    is_arff: bool = False

    def __call__(self, numbers: Collection[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        places = {name: place for place, name in enumerate(self.names) if name in numbers or name in texts}
        for block in line_blocks(self.source):
            rows = self._at_once(block, places, numbers)
            if rows is None:
                rows = self._line_by_line(block, places)
            if self.is_arff:
                rows = rows.with_columns(pl.col(pl.String).str.strip_chars("'").replace("?", None))
            yield parse_numbers(rows, numbers, Numbers(self.layout.decimal_mark), self.source.account)

    def _at_once(self, block: LineBlock, places: dict[str, int], numbers: Collection[str]) -> pl.DataFrame | None:
        """None unless the result is sure to be that of `_line_by_line`."""
        layout = self.layout
        above = max(layout.first_line - block.first_line, 0)
        data, count = block.data.split(b"\n", above)[-1], block.count - above
        is_regular = data.count(layout.separator.encode()) == count * (len(self.names) - 1)
        if not (count > 0 and is_regular and layout.decimal_mark == "." and b'"' not in data):
            return None
        schema = {name: pl.Float64 if name in numbers else pl.String for name in self.names}
        try:
            rows = pl.read_csv(data, has_header=False, separator=layout.separator, quote_char=None, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        has_total = rows.dtypes[0] == pl.String and rows.to_series().str.contains(_TOTAL).any()
        rows = rows.select(rows[name] if name in numbers else _trimmed(rows[name]) for name in places)
        is_blank = pl.all_horizontal(pl.all().is_null())
        if len(rows) != count or has_total or rows.select(is_blank.any()).item() or self._repeats_header(rows, places):
            return None
        self.source.account.read += count
        return rows.with_columns(pl.int_range(count, eager=True).alias(LINE) + (block.first_line + above))

    def _repeats_header(self, rows: pl.DataFrame, places: dict[str, int]) -> bool:
        name = self._telling(places)
        return (
            rows[name].dtype == pl.String and rows[name].str.contains(self.layout.heading_pattern(places[name])).any()
        )

    def _telling(self, places: dict[str, int]) -> str:
        """The column by which a repeated header is told."""
        return max(places, key=lambda name: len(self.layout.headings[places[name]]))

    def _line_by_line(self, block: LineBlock, places: dict[str, int]) -> pl.DataFrame:
        lines = row_lines(block, self.layout)
        if self.is_arff:
            lines = lines.filter(~pl.col("text").str.contains(r"^\s*%"))
        self.source.account.read += len(lines)
        is_total = pl.col("text").str.contains(_TOTAL) & pl.col("text").str.contains(r"[,;|\t]([,;|\t]|$)")
        lines = skip_rows(lines, {NOT_NEEDED + "a row of totals": is_total}, self.source.account)
        order = dict.fromkeys([self._telling(places), *places])
        rows = cut_lines(lines, self.layout, {f"_{name}": places[name] for name in order}, False, self.source.account)
        is_blank = pl.all_horizontal(pl.exclude("line").is_null()) & (len(places) > _FEW_COLUMNS)  # a title, say
        rows = skip_rows(rows, {"no values": is_blank}, self.source.account)
        return pl.DataFrame({name: rows[f"_{name}"] for name in places} | {LINE: rows["line"]})


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    return cells.set((cells == "").fill_null(False), None)
