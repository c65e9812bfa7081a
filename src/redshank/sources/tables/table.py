"""An opened table, whatever its format."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.wording import suggestion
from redshank.sources.tables.published import find_column
from redshank.sources.tables.published.description import Published
from redshank.sources.text.numbers import Numbers

LINE = " line"
"""The column that numbers the rows. No heading starts with a space, so it cannot clash with one."""


@dataclass(frozen=True)
class Table:
    account: Account
    headings: Sequence[str]  # as in the file
    names: Sequence[str]
    published: Published | None
    numbers: Numbers
    blocks: Callable[[Collection[str], Collection[str]], Iterator[pl.DataFrame]]
    """Reads the first columns as numbers and the second as text, with `LINE`. An unreadable number costs its row."""

    def find(self, wanted: str) -> str | None:
        return find_column(wanted, self.names, self.headings)

    def lacks(self, wanted: str) -> str:
        return f"it has no column {wanted!r}{suggestion(wanted, self.names)}"
