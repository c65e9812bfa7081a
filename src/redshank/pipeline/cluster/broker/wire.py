"""One message from a sensor, as bytes: a fixed header, then one zstd frame of Arrow rows or of JSON.

`ROWS` and `ENDED` are numbered 1, 2, 3... within an `epoch`, and sent in order. One may come again, even long after:
a reader passes over a `sequence` that is not above the last of that epoch. A gap means that the spool overflowed. A new
epoch means a new spool. The other kinds are sent at most once, and carry the number of the last numbered message.
"""

import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from redshank.pipeline.cluster.broker.arrow import MOST_ROWS, layout_of, layouts
from redshank.schema.errors import RedshankError
from redshank.schema.tables import Batch, Table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

VERSION = 1
MOST_BYTES = 1_000_000  # within the megabyte that a broker takes by default
MOST_PLAIN_BYTES = 16 << 20
_HEADER = struct.Struct("<2sBBQQqI")  # magic, version, kind, epoch, sequence, watermark, the layout's mark
_MAGIC, _LEVEL = b"RS", 3
_Text = Annotated[str, Field(max_length=2000)]
_Count = Annotated[int, Field(ge=0, lt=1 << 63)]
_Time = Annotated[int, Field(ge=0, lt=1 << 53)]


class BadMessageError(RedshankError):
    """A message that is malformed, too large, or of another version."""


class Kind(IntEnum):
    ROWS = 1
    INTERIM = 2  # what is still open, after all rows so far; it replaces the sensor's last interim rows of that table
    HEARTBEAT = 3
    ENDED = 4  # the input has ended, so the sensor holds nothing back. If it is started again, more may follow.


class Heartbeat(BaseModel, frozen=True):
    """Counts are since the process started. Times are in microseconds since 1970, by the sensor's own clock."""

    machine: _Text = ""
    source: _Text = ""
    started_at: _Time = 0
    sent_at: _Time = 0
    is_live: bool = False  # its data keeps pace with its clock, unlike a file's
    is_running: bool = True  # false in its last heartbeat
    packets: _Count = 0
    records: _Count = 0
    dropped: _Count = 0  # by the kernel
    flows: _Count = 0
    late_rows: _Count = 0  # that were sent although they broke a watermark's promise
    spooled_rows: _Count = 0  # waiting to be sent
    spooled_bytes: _Count = 0
    lost_rows: _Count = 0  # to the spool's limit
    is_paused: bool = False
    can_filter: bool = False
    capture_filter: _Text = ""
    wished_filter: _Text = ""  # the last that it was asked for, whether or not it could be used
    troubles: Annotated[tuple[_Text, ...], Field(max_length=20)] = ()


@dataclass(frozen=True)
class Stamp:
    epoch: int
    sequence: int
    watermark: int
    """No later message has a row whose clock is before this, in microseconds. Logs can break the promise."""

    @property
    def message_id(self) -> str:
        return f"{self.epoch:x}-{self.sequence}"


@dataclass(frozen=True)
class Message:
    kind: Kind
    stamp: Stamp
    batch: Batch  # one table, or none
    heartbeat: Heartbeat | None = None


@dataclass(frozen=True)
class Body:
    """A message but for its stamp."""

    kind: Kind
    data: bytes = b""
    mark: int = 0
    rows: int = 0

    def stamped(self, stamp: Stamp) -> bytes:
        numbers = stamp.epoch, stamp.sequence, stamp.watermark
        return _HEADER.pack(_MAGIC, VERSION, self.kind, *numbers, self.mark) + self.data


def pack_rows(table: Table, rows: pl.DataFrame, kind: Kind = Kind.ROWS) -> Iterator[Body]:
    """In order, in as many pieces as it takes. A single row that is too large for a message is left out."""
    layout = layout_of(table, rows)
    if len(rows) <= MOST_ROWS and len(plain := layout.write(rows) if len(rows) else b"") <= MOST_PLAIN_BYTES:
        data = zstd.compress(plain, _LEVEL)
        if _HEADER.size + len(data) <= MOST_BYTES:
            yield Body(kind, data, layout.mark, len(rows))
            return
    if len(rows) > 1:
        size = min(MOST_ROWS // 2, (len(rows) + 1) // 2)
        yield from (body for piece in rows.iter_slices(size) for body in pack_rows(table, piece, kind))


def pack_heartbeat(heartbeat: Heartbeat) -> Body:
    return Body(Kind.HEARTBEAT, zstd.compress(heartbeat.model_dump_json(exclude_defaults=True).encode(), _LEVEL))


def decode(data: bytes) -> Message:
    """Raises `BadMessageError` and nothing else, and takes little time or memory, whatever the bytes."""
    try:
        return _decode(data)
    except ValidationError:
        raise BadMessageError("its heartbeat is malformed") from None
    except (struct.error, zstd.ZstdError, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise BadMessageError("it is damaged") from None
    except ValueError as error:
        raise BadMessageError(str(error)) from None


def _decode(data: bytes) -> Message:
    if len(data) > MOST_BYTES:
        raise ValueError(f"it has over {MOST_BYTES:,} bytes")
    if not data.startswith(_MAGIC):
        raise ValueError("it is not a message of Redshank's")
    _, version, kind, epoch, sequence, watermark, mark = _HEADER.unpack_from(data)
    if version != VERSION or kind not in list(Kind):
        raise ValueError(f"it is not of version {VERSION} of the wire format")
    if not (0 <= watermark < 1 << 53 and (epoch | sequence) < 1 << 63):
        raise ValueError("its watermark or number is out of range")
    kind, stamp = Kind(kind), Stamp(epoch, sequence, watermark)
    if kind is Kind.ENDED:
        return Message(kind, stamp, {})
    if kind is Kind.HEARTBEAT:
        return Message(kind, stamp, {}, Heartbeat.model_validate_json(_expanded(data, 1 << 18)))
    if not (layout := next((each for each in layouts() if each.mark == mark), None)):
        raise ValueError("its columns are not those of any table; sensor and engine may differ in version")
    plain = _expanded(data, MOST_PLAIN_BYTES)
    return Message(kind, stamp, {layout.table: layout.read(plain) if plain else pl.DataFrame(schema=layout.columns)})


def _expanded(data: bytes, most: int) -> bytes:
    expander = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 24})
    plain = expander.decompress(data[_HEADER.size :], most + 1)
    if len(plain) > most:
        raise ValueError(f"it expands to over {most:,} bytes")
    if not expander.eof or expander.unused_data:
        raise ValueError("it is damaged")
    return plain
