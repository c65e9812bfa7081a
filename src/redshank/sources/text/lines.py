"""Cuts an input into blocks of whole lines, at points that depend on its content alone."""

import codecs
import mmap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from redshank.schema.errors import FileError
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


@dataclass(frozen=True)
class _JoinedBlock(LineBlock):
    parts: Sequence[LineBlock]

    def numbers(self) -> pl.Expr:
        lines = np.concatenate([np.arange(part.count) + part.first_line for part in self.parts])
        return pl.lit(pl.Series("line", lines))


def join_blocks(blocks: Sequence[LineBlock]) -> LineBlock:
    """Each line keeps its number."""
    return (
        _JoinedBlock(b"".join(each.data for each in blocks), blocks[0].first_line, blocks) if blocks[1:] else blocks[0]
    )


def line_blocks(source: Input) -> Iterator[LineBlock]:
    """A line that is longer than a block is counted as read and skipped."""
    if flaw := _flaw(source.head):
        raise FileError(source.account.name, flaw)
    first_line = 1
    for data in _cut(source.chunks()):
        if data is None:
            source.account.read += 1
            source.account.skip_lines("the line is too long", [first_line])
            first_line += 1
        else:
            yield (block := LineBlock(plain_text(data), first_line))
            first_line += block.count


def why_unrecognised(source: Input, otherwise: str) -> str:
    """The cause, where it would keep a file of any format from being read."""
    if source.account.warnings:
        return source.account.warnings[0]
    return (_flaw(source.head) or otherwise) if source.head.strip() else "it is empty"


def _flaw(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it is UTF-16 text; save it as UTF-8"
    if head.startswith(b"PK\x03\x04") and (b"xl/work" in head or b"opendocument.spreadsheet" in head):
        return "it is a spreadsheet's own file; save it as CSV"
    if b"\r" in head.rstrip() and b"\n" not in head.rstrip() and b"\0" not in head:
        return "its lines end in a bare carriage return; save it with LF or CRLF"
    return None


def first_lines(head: bytes, limit: int = 200) -> list[str]:
    """The first lines that are not blank, stripped, for telling a format by."""
    return [text for line in head.decode("utf-8-sig", "replace").split("\n", limit)[:limit] if (text := line.strip())]


def _cut(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    """None stands for a line that is too long."""
    buffer, size, is_dropping = mmap.mmap(-1, BLOCK_SIZE, mmap.MAP_PRIVATE), 0, False
    view = memoryview(buffer)  # one for all blocks, as fresh pages are slow
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            if is_dropping:
                end = chunk.find(b"\n", at) + 1
                at, is_dropping = end or len(chunk), not end
                continue
            piece = memoryview(chunk)[at : at + BLOCK_SIZE - size]
            view[size : size + len(piece)] = piece
            at, size = at + len(piece), size + len(piece)
            if size == BLOCK_SIZE:
                end = buffer.rfind(b"\n", 0) + 1
                yield bytes(view[:end]) if end else None
                size, is_dropping = BLOCK_SIZE - end if end else 0, not end
                view[:size] = view[end : end + size]
    if size:
        yield bytes(view[:size]).removesuffix(b"\n") + b"\n"


def plain_text(data: bytes) -> bytes:
    if not data.isascii():
        data = data.decode("utf-8-sig", "replace").encode()
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data
