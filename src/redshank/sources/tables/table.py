"""An opened table, whatever its format."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.wording import suggestion
from redshank.sources.tables.published.description import Published
from redshank.sources.text.delimited import heading_key
from redshank.sources.text.numbers import Numbers

LINE = " line"
"""The column that numbers the rows. No heading starts with a space, so it cannot clash with one."""


class Block(NamedTuple):
    lines: pl.Series  # of every row, whether it could be read or not
    rows: pl.DataFrame  # those that could, with their `LINE`


@dataclass(frozen=True)
class Table:
    account: Account
    headings: Sequence[str]  # as in the file
    names: Sequence[str]
    published: Published | None
    numbers: Numbers
    blocks: Callable[[Collection[str], Collection[str]], Iterator[Block]]
    """Reads the first columns as numbers and the second as text. An unreadable number costs its row."""

    def find(self, wanted: str) -> str | None:
        """The column with this name or heading. Failing that, letter case, spaces and punctuation are ignored."""
        if wanted in self.names:
            return wanted
        spelt = [*zip(self.names, self.names, strict=True), *zip(self.headings, self.names, strict=True)]
        return next((name for each, name in spelt if heading_key(each) == heading_key(wanted) != ""), None)

    def lacks(self, wanted: str) -> str:
        return f"it has no column {wanted!r}{suggestion(wanted, self.names)}"
