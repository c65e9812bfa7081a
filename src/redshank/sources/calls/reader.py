"""What a reader of system calls must offer."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from redshank.sources.inputs import Input


class TraceFormat(NamedTuple):
    name: str
    recognise: Callable[[Input], bool]
    read: Callable[[Sequence[Input]], Iterator[pl.DataFrame]]
    """Reads all the inputs of this format into frames of the `calls` table, and keeps the account of each."""
