"""The public form of the flow and DNS tables, and writing it as Parquet, CSV or JSON Lines."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import Full, Queue
from typing import BinaryIO

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

from redshank.packets.community_id import community_ids
from redshank.respond.address_column import address_texts
from redshank.schema.addresses import ADDRESS
from redshank.schema.errors import FileError, UsageError
from redshank.schema.files import replacing
from redshank.schema.protocols import ARP
from redshank.schema.tables import FLOW_FILE_VERSION

SUFFIXES = (".parquet", ".csv", ".jsonl")
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.6fZ"


def publish(table: pl.DataFrame, community_id: bool = False) -> pl.DataFrame:
    """Addresses become text, and narrow unsigned integers, which wrap in users' arithmetic, become signed."""
    table = table.filter(pl.col("proto").ne_missing(ARP)).drop(cs.ends_with("_odd_packets"))
    return table.with_columns(
        *(address_texts(table[name]) for name, kind in table.schema.items() if kind == ADDRESS),
        cs.enum().cast(pl.String),
        cs.by_dtype(pl.UInt8, pl.UInt16).cast(pl.Int32),
        cs.by_dtype(pl.UInt32).cast(pl.Int64),
        *([community_ids(table)] if community_id else []),
        format_version=pl.lit(FLOW_FILE_VERSION, pl.Int8),
    )


@contextmanager
def table_writer(path: Path, schema: pl.Schema) -> Iterator[Callable[[pl.DataFrame], None]]:
    """A function that appends to the file. Encoding happens on other threads, a few tables behind."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"{path}: the name must end in one of {', '.join(SUFFIXES)}")
    tables: Queue[pl.DataFrame | None] = Queue(2)
    with replacing(path) as stream, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(_sink, _until_none(tables), schema, suffix, stream)

        def append(table: pl.DataFrame | None) -> None:
            while not writing.done():
                try:
                    return tables.put(table, timeout=0.1)
                except Full:
                    continue
            raise FileError(path, str(writing.exception()))

        try:
            yield append
        finally:
            append(None)
        if error := writing.exception():
            raise FileError(path, str(error))


def _until_none(tables: Queue[pl.DataFrame | None]) -> Iterator[pl.DataFrame]:
    while (table := tables.get()) is not None:
        yield table


def _sink(tables: Iterable[pl.DataFrame], schema: pl.Schema, suffix: str, stream: BinaryIO) -> None:
    frame = register_io_source(lambda *_: iter(tables), schema=schema)
    if suffix == ".parquet":
        frame.sink_parquet(stream, compression="snappy", statistics=False, row_group_size=1 << 16)
    elif suffix == ".csv":
        frame.with_columns(spreadsheet_safe()).sink_csv(stream, datetime_format=_TIME_FORMAT)
    else:
        frame.with_columns(cs.datetime().dt.to_string(_TIME_FORMAT)).sink_ndjson(stream)


def spreadsheet_safe() -> pl.Expr:
    """Every column of text, as a spreadsheet would run a cell that starts like a formula."""
    return cs.string().str.replace(r"^([=+\-@\t\r'])", "'$1")
