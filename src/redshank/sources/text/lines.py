"""Cuts an input into blocks of whole lines, at points that depend on its content alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from redshank.sources.inputs import Input

BLOCK_SIZE = 1 << 23


@dataclass(frozen=True)
class LineBlock:
    """Valid UTF-8, with every line ended by a bare line feed."""

    data: bytes
    first_line: int  # the first line of an input is 1

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(np.frombuffer(self.data, np.uint8) == ord("\n")))

    def numbers(self) -> pl.Expr:
        """The `line` column of a frame with a row for every line."""
        return pl.int_range(self.first_line, self.first_line + pl.len(), dtype=pl.Int64).alias("line")

    def texts(self) -> pl.DataFrame:
        """`line` and `text`, of the lines that are not blank."""
        lines = pl.read_lines(self.data).select(self.numbers(), text=pl.first())
        return lines.filter(pl.col("text").str.contains(r"\S"))


def line_blocks(source: Input) -> Iterator[LineBlock]:
    """A line that is longer than a block is counted as read and skipped."""
    first_line = 1
    for data in _cut(source.chunks()):
        if data is None:
            source.account.read += 1
            source.account.skip_lines("the line is too long", [first_line])
            first_line += 1
        else:
            yield (block := LineBlock(_plain(data), first_line))
            first_line += block.count


def first_lines(head: bytes, limit: int = 200) -> list[str]:
    """The first lines that are not blank, stripped, for telling a format by."""
    return [text for line in head.decode("utf-8-sig", "replace").split("\n", limit)[:limit] if (text := line.strip())]


def _cut(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    """None stands for a line that is too long."""
    pending, is_dropping = bytearray(), False
    for chunk in chunks:
        pending += chunk
        while pending and (is_dropping or len(pending) >= BLOCK_SIZE):
            if is_dropping:
                end = pending.find(b"\n") + 1
                is_dropping = not end
                del pending[: end or len(pending)]
            elif end := pending.rfind(b"\n", 0, BLOCK_SIZE) + 1:
                data, pending = bytes(memoryview(pending)[:end]), pending[end:]
                yield data
            else:
                is_dropping = True
                yield None
    if pending:
        yield bytes(pending if pending.endswith(b"\n") else pending + b"\n")


def _plain(data: bytes) -> bytes:
    if not data.isascii():
        data = data.decode("utf-8-sig", "replace").encode()
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data
