"""Rows as one Arrow IPC record batch. Both ends know the schema, so only a checksum of it travels.

An Arrow reader believes the lengths that it is given, so they are checked here before Polars sees them.
"""

import struct
from functools import cache, cached_property
from typing import Any
from zlib import crc32

import polars as pl

from redshank.schema.tables import (
    ALERTS,
    CALLS,
    CLAIMS,
    CLOCKS,
    DNS,
    FLOW_DETAILS,
    FLOWS,
    REQUESTS,
    TIME,
    Columns,
    Table,
)

MOST_ROWS = 1 << 16
_LAST_TIME = 7_258_118_400_000_000  # the year 2200, in microseconds
_CONTINUATION, _RECORD_BATCH = 0xFFFFFFFF, 3
_END = struct.pack("<II", _CONTINUATION, 0)


class Layout:
    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns = table, columns
        self.mark = crc32(repr([table, *columns.items()]).encode())
        self._enums = {name: kind for name, kind in columns.items() if isinstance(kind, pl.Enum)}

    def write(self, rows: pl.DataFrame) -> bytes:
        plain = rows.select(list(self.columns)).with_columns(pl.col(list(self._enums)).to_physical().cast(pl.UInt8))
        stream = plain.rechunk().write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        return stream[_schema_size(stream) : -len(_END)]

    def read(self, batch: bytes) -> pl.DataFrame:
        """Raises ValueError, struct.error, or an error or panic of Polars."""
        schema, shape = self._sample
        if _shape_of(batch) != shape:
            raise ValueError(f"its columns are not those of {self.table}")
        rows = pl.read_ipc_stream(schema + batch + _END)
        times = pl.col(TIME).to_physical()
        if rows[CLOCKS[self.table]].has_nulls() or not all(rows.select(times.is_between(0, _LAST_TIME).all()).row(0)):
            raise ValueError("a row's time is missing or out of range")
        return rows.with_columns(
            pl.Series(name, kind.categories, kind).gather(rows[name]) for name, kind in self._enums.items()
        )

    @cached_property
    def _sample(self) -> tuple[bytes, tuple[int, int]]:
        row = pl.DataFrame(schema={**self.columns, **dict.fromkeys(self._enums, pl.UInt8())}).clear(1)
        stream = row.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        return stream[: _schema_size(stream)], _shape_of(stream[_schema_size(stream) : -len(_END)])


@cache
def layouts() -> list[Layout]:
    """The wider of a table's two comes first."""
    tables: list[tuple[Table, Columns]] = [("flows", {**FLOWS, **FLOW_DETAILS}), ("flows", FLOWS), ("dns", DNS)]
    tables += [("requests", REQUESTS), ("alerts", ALERTS), ("claims", CLAIMS), ("calls", CALLS)]
    return [Layout(*each) for each in tables]


def layout_of(table: Table, rows: pl.DataFrame) -> Layout:
    return next(each for each in layouts() if each.table == table and each.columns.keys() <= set(rows.columns))


def _schema_size(stream: bytes) -> int:
    return 8 + int.from_bytes(stream[4:8], "little")


def _shape_of(batch: bytes) -> tuple[int, int]:
    """How many arrays and buffers it has, if it is one record batch that claims no more than it holds."""
    marker, size = struct.unpack_from("<II", batch)
    metadata, body_size = batch[8 : 8 + size], len(batch) - 8 - size
    message = _Table(metadata, 0)
    if (marker, message.number(1, "B"), message.number(3, "q")) != (_CONTINUATION, _RECORD_BATCH, body_size):
        raise ValueError("it is not one Arrow record batch")
    header = _Table(metadata, message.place(2))
    arrays, buffers = header.pairs(1), header.pairs(2)
    if header.place(3):
        raise ValueError("its rows are compressed twice")
    if not 0 <= header.number(0, "q") <= MOST_ROWS:
        raise ValueError(f"it has over {MOST_ROWS:,} rows")
    edges = [0, *(edge for start, length in buffers for edge in (start, start + length)), body_size]
    if edges != sorted(edges) or not all(0 <= nulls <= length <= body_size for length, nulls in arrays):
        raise ValueError("it claims more than it holds")
    return len(arrays), len(buffers)


class _Table:
    """Of FlatBuffers, in which Arrow writes its metadata. Fields go by number."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = pointer + self._at(pointer, "I")
        self._index = self._start - self._at(self._start, "i")

    def place(self, field: int) -> int:
        """0 if the field is absent."""
        slot = 4 + 2 * field
        offset = self._at(self._index + slot, "H") if slot < self._at(self._index, "H") else 0
        return offset and self._start + offset

    def number(self, field: int, code: str) -> int:
        return self._at(place, code) if (place := self.place(field)) else 0

    def pairs(self, field: int) -> list[Any]:
        start = self.place(field) + self.number(field, "I")
        if (count := self._at(start, "I")) > 256:
            raise ValueError("it has too many columns")
        return [struct.unpack_from("<qq", self._data, start + 4 + 16 * index) for index in range(count)]

    def _at(self, place: int, code: str) -> int:
        if place < 0:
            raise ValueError("its metadata is damaged")
        return int(struct.unpack_from(f"<{code}", self._data, place)[0])
