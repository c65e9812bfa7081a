"""The files: `flows/2024-05-01T13/flows-ORIGIN-FIRST-END.parquet` holds those rows of an origin's hour."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from redshank.schema.addresses import split_halves
from redshank.store.database import Store, StoreError
from redshank.store.private import writing_durably

Kept: TypeAlias = Literal["flows", "dns"]
KEPT: tuple[Kept, ...] = ("flows", "dns")
MOST_ROWS = 1 << 19  # in a part
_GROUP_ROWS = 1 << 16
_HOUR = re.compile(r"\d{4}-\d\d-\d\dT\d\d")
_PART = re.compile(r"(flows|dns)-(\w+)-(\d+)-(\d+)\.parquet")
_HASH = np.dtype("<u4")
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)  # part of the stored format


class Part(NamedTuple):
    hour: Path
    table: str
    origin: str
    first: int
    end: int

    @property
    def rows(self) -> int:
        return self.end - self.first

    @property
    def path(self) -> Path:
        return self.hour / f"{self._stem}.parquet"

    @property
    def index_path(self) -> Path:
        """The sorted hashes of its addresses. Hidden, so that `analyze` passes over it."""
        return self.hour / f".{self._stem}.hosts"

    @property
    def _stem(self) -> str:
        return f"{self.table}-{self.origin}-{self.first:09}-{self.end:09}"

    def write(self, rows: pl.DataFrame, hashes: np.ndarray) -> None:
        with writing_durably(self.index_path) as stream:
            stream.write(np.unique(hashes).astype(_HASH).tobytes())
        with writing_durably(self.path) as stream:
            rows.write_parquet(stream, compression="zstd", compression_level=1, row_group_size=_GROUP_ROWS)

    def read(self, query: Callable[[pl.LazyFrame], pl.LazyFrame] = pl.LazyFrame.lazy) -> pl.DataFrame:
        try:
            return query(pl.scan_parquet(self.path, glob=False, hive_partitioning=False)).collect()
        except pl.exceptions.PolarsError as error:
            raise StoreError(self.path, f"damaged, and best deleted ({str(error).splitlines()[0]})") from None

    def may_hold(self, hashes: np.ndarray) -> bool:
        """Any of these addresses."""
        try:
            held = np.memmap(self.index_path, _HASH, "r")
        except (FileNotFoundError, ValueError):
            return True
        return bool((held.take(held.searchsorted(hashes), mode="clip") == hashes).any())

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
        self.index_path.unlink(missing_ok=True)


def flow_folder(store: Store) -> Path:
    return store.folder / "flows"


def hour_name(time: datetime) -> str:
    return time.astimezone(UTC).isoformat()[:13]


def hour_names(store: Store) -> list[str]:
    """Oldest first."""
    return sorted(filter(_HOUR.fullmatch, _names_in(flow_folder(store))))


def every_part(hour: Path) -> list[Part]:
    """In order, with a joined part before those that it was made from."""
    named = filter(None, map(_PART.fullmatch, _names_in(hour)))
    parts = (Part(hour, name[1], name[2], int(name[3]), int(name[4])) for name in named)
    return sorted(parts, key=lambda part: (part.table, part.origin, part.first, -part.end))


def current_parts(hour: Path, table: Kept) -> list[Part]:
    """Without those that have been joined and are yet to be deleted."""
    parts: list[Part] = []
    for part in every_part(hour):
        if part.table == table and not (parts and parts[-1].origin == part.origin and parts[-1].end >= part.end):
            parts.append(part)
    return parts


def address_hashes(columns: Sequence[pl.Series]) -> np.ndarray:
    addresses = pl.concat([column.unique().drop_nulls().alias("address") for column in columns]).to_frame()
    high, low = (addresses.select(half).to_series().to_numpy().view(np.uint64) for half in split_halves(pl.first()))
    return np.asarray(((high * _MIXERS[0] + low) * _MIXERS[1] >> np.uint64(32)).astype(_HASH))


@contextmanager
def guarding_writes(store: Store) -> Iterator[None]:
    with store.guarding():
        try:
            yield
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0].rpartition("IO error: ")[2]
            raise StoreError(store.name, f"flows could not be written: {cause}") from None


def _names_in(folder: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return os.listdir(folder)  # noqa: PTH208 (a search lists hundreds of folders)
    return []
