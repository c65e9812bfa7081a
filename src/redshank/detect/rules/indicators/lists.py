"""Every list that was given, as one set of rules."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from redshank.detect.registry import Factory
from redshank.detect.rules.indicators.cells import Layout, read_lines
from redshank.detect.rules.indicators.entries import NO_INDICATOR, Entries
from redshank.detect.rules.indicators.lookup import Lookup
from redshank.detect.rules.loading import RuleSet, Unusable
from redshank.schema.errors import FileError
from redshank.schema.protocols import ARP
from redshank.schema.tables import ALERTS, Table, conform
from redshank.schema.wording import counted, shortened
from redshank.sources.inputs import Input

_MOST_NAMED = 20  # lines of each file that cannot be used
_FIRST_ID = -1 << 40  # clear of the numbers of other kinds of rule
_PROSE_LINES, _PROSE_RATIO = 10, 3
_LONGEST_CELL, _LONGEST_REMARK = 80, 200


class Listing(NamedTuple):
    """One entry, as it is told to the user."""

    indicator: str
    file: str
    line: int
    remark: str

    def __str__(self) -> str:
        return f"{self.indicator} is listed in {self.file}, line {self.line}" + (
            f" ({self.remark})" * bool(self.remark)
        )


class _List(NamedTuple):
    name: str
    lines: pl.DataFrame
    layout: Layout


class Indicators(RuleSet):
    noun = "indicator"
    tables = ("flows", "dns")

    def __init__(self, files: Sequence[Input], unusable: list[Unusable]) -> None:
        self._lists: list[_List] = []
        networks, domains = [], []
        for file in files:
            if entries := self._read(file, unusable):
                place = pl.lit(len(self._lists) - 1, pl.UInt32)
                networks.append(entries.networks.with_columns(list=place))
                domains.append(entries.domains.with_columns(list=place))
        if networks:
            numbered = pl.concat(networks).with_row_index("entry")
            named = pl.concat(domains).with_row_index("entry", len(numbered))
            self._lookup = Lookup(numbered, named)
            self._entries = pl.concat(each["list", "line", "cell"] for each in (numbered, named))
            self.count = len(self._entries)

    def detectors(self) -> list[Factory]:
        from redshank.detect.rules.indicators.contacts import Contacts, Queries

        return [partial(kind, indicators=self) for kind in (Contacts, Queries)]

    def hits(self, table: Table, pane: pl.DataFrame) -> pl.DataFrame:
        """A row for each match, with its `entry`, its `list`, any `name`, and whether the source `is_listed` itself."""
        column = "query" if table == "dns" else "server_name"
        found = [_rows(pane, column, self._lookup.names(pane[column])).with_columns(name=column, is_listed=False)]
        if table == "flows":
            listed = self._lookup.addresses([pane["src_ip"], pane["dst_ip"]])
            found += [
                _rows(pane, side, listed).with_columns(name=pl.lit(None, pl.String), is_listed=side == "src_ip")
                for side in ("src_ip", "dst_ip")
            ]
        hits = pl.concat(found).unique(["row", "entry"], keep="last", maintain_order=True)
        if table == "flows":
            hits = hits.filter(pl.col("proto").ne_missing(ARP))  # a host asks for a neighbour just to answer it
        return hits.with_columns(list=self._entries["list"].gather(hits["entry"]))

    def match(self, table: Table, pane: pl.DataFrame) -> Iterator[pl.DataFrame]:
        hits = self.hits(table, pane).rename({"start": "time"}, strict=False)
        titles = {entry: str(self.listing(entry)) for entry in hits["entry"].unique()}
        title = pl.col("entry").replace_strict(titles, default=None, return_dtype=pl.String)
        yield conform(
            hits.with_columns(signature_id=_FIRST_ID - pl.col("entry").cast(pl.Int64), signature=title), ALERTS
        )

    def listing(self, entry: int) -> Listing:
        place, line, cell = self._entries.row(entry)
        name, lines, layout = self._lists[place]
        text = lines["text"][lines["line"].search_sorted(line)]
        return Listing(cell, name, line, shortened(layout.describe(text), _LONGEST_REMARK))

    def _read(self, file: Input, unusable: list[Unusable]) -> Entries | None:
        name = file.account.name
        try:
            lines, layout = read_lines(file)
        except FileError as error:
            unusable.append(Unusable(name, None, str(error).removeprefix(f"{name}: ")))
            return None
        entries = Entries(layout.cells(lines))
        faults = entries.faults
        # A licence or a README beside the lists may have a line that is only the address of its makers' site.
        if (faults["fault"] == NO_INDICATOR).sum() >= max(_PROSE_LINES, _PROSE_RATIO * (len(lines) - len(faults))):
            reason = f"not a list of indicators, as {len(faults):,} of its {counted(len(lines), 'line')} hold none"
            unusable.append(Unusable(name, None, reason))
            return None
        unusable += _named(name, faults)
        unusable += [Unusable(name, line, why) for why, numbers in file.account.first_lines.items() for line in numbers]
        self._lists.append(_List(PurePath(name).name, lines.rechunk(), layout))
        return entries


def _rows(pane: pl.DataFrame, column: str, listed: pl.DataFrame) -> pl.DataFrame:
    values, entries = listed.get_columns()
    rows = pane[column].is_in(values.implode()).arg_true()
    listed = pl.DataFrame({column: values, "entry": entries})
    return pane[rows].with_columns(row=rows).join(listed, on=column, maintain_order="left")


def _named(file: str, faults: pl.DataFrame) -> Iterator[Unusable]:
    """The first lines one by one, and the rest by reason."""
    for line, cell, fault in faults.head(_MOST_NAMED).iter_rows():
        yield Unusable(file, line, f"{shortened(cell, _LONGEST_CELL)!r} {fault}")
    rest = faults[_MOST_NAMED:].group_by("fault", maintain_order=True).agg(pl.first("line", "cell"), pl.len())
    for fault, line, cell, count in rest.iter_rows():
        more = f"; the same goes for {counted(count - 1, 'later line')}" * (count > 1)
        yield Unusable(file, line, f"{shortened(cell, _LONGEST_CELL)!r} {fault}{more}", count)
