"""Names from traffic: kept as a length byte and raw bytes, and written out as lines of printable ASCII."""

import polars as pl

from redshank.native.jit import Bytes, helper
from redshank.native.machine import u8
from redshank.packets.records import NAME_SIZE

LONGEST_LINE = 4 * NAME_SIZE


@helper
def store_name(text: Bytes, name: Bytes) -> None:
    size = min(len(text), NAME_SIZE - 1)
    name[0] = size
    for at in range(size):
        name[1 + at] = u8(text, at)


@helper
def write_line(name: Bytes, lines: Bytes, at: int) -> int:
    r"""Append a name in lower case, with odd bytes as \xNN. Returns the new end of the lines."""
    for index in range(1, 1 + u8(name, 0)):
        byte = u8(name, index)
        if 0x20 <= byte < 0x7F and byte != 0x5C:
            lines[at] = byte | 0x20 if 0x41 <= byte <= 0x5A else byte
            at += 1
        else:
            high, low = byte >> 4, byte & 15
            lines[at], lines[at + 1] = 0x5C, 0x78
            lines[at + 2], lines[at + 3] = high + (48 if high < 10 else 87), low + (48 if low < 10 else 87)
            at += 4
    lines[at] = 0x0A
    return at + 1


def read_lines(lines: Bytes) -> pl.Series:
    """The column that `write_line` wrote, with null for an empty line."""
    return pl.read_lines(lines.tobytes()).select(pl.when(pl.first() != "").then(pl.first())).to_series()
