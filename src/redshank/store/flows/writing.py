"""Appends batches to the hour files, and never the same row twice."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path

import polars as pl

from redshank.schema.protocols import ARP
from redshank.schema.tables import CLOCKS, DNS, FLOWS, Batch
from redshank.sources.address_parsing import parse_addresses
from redshank.store.database import Store
from redshank.store.flows.parts import (
    KEPT,
    MOST_ROWS,
    Kept,
    Part,
    address_hashes,
    current_parts,
    every_part,
    flow_folder,
    guarding_writes,
    hour_name,
)
from redshank.store.flows.repeats import Repeats
from redshank.store.private import file_name_of, inner_folder, locked

_COLUMNS = {"flows": list(FLOWS), "dns": list(DNS)}
_ADDRESSES = ("src_ip", "dst_ip")
_MOST_SMALL = 16  # parts of an hour that is still being written
_MOST_HELD = 4 * MOST_ROWS  # while the disk refuses them


class FlowWriter:
    """Give it every batch. A replay needs no position, as rows that the store already has are left out.

    `publish` is `respond.flow_files.publish`, which gives a table its public form. One thread at a time may use this.
    """

    def __init__(self, store: Store, origin: str, publish: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._store, self._origin, self._publish = store, file_name_of(origin), publish
        self._held: dict[Kept, list[pl.DataFrame]] = {table: [] for table in KEPT}
        self._repeats = Repeats()
        self._open_hours: set[tuple[Path, Kept]] = set()
        self.stored = 0  # flows
        self.lost = 0  # flows and queries, the oldest, given up while they could not be written

    def add(self, batch: Batch) -> None:
        """Writes once a part is full. After a `StoreError` the rows are still held, and the next flush tries again."""
        for table, held in self._held.items():
            if table in batch and len(batch[table]):
                held.append(batch[table].select(_COLUMNS[table]))
            while sum(map(len, held)) > _MOST_HELD and held[1:]:
                self.lost += len(held.pop(0))
        if any(sum(map(len, held)) >= MOST_ROWS for held in self._held.values()):
            self.flush()

    def flush(self) -> None:
        """All that was added is then on the disk. Call it before a checkpoint, and as often as flows should show."""
        written: set[tuple[Path, Kept]] = set()
        with guarding_writes(self._store):
            for table, held in self._held.items():
                held[:] = _by_hour(held, CLOCKS[table])
                while held:
                    hour = flow_folder(self._store) / hour_name(held[0][CLOCKS[table]][0])
                    self._append(hour, table, held[0])
                    written.add((hour, table))
                    del held[0]
            self._open_hours |= written
            latest = max((hour for hour, _ in written), default=None)
            self._compact(lambda place: place not in written and latest is not None and place[0] < latest)

    def close(self) -> None:
        self.flush()
        with guarding_writes(self._store):
            self._compact(lambda _: True)

    def _append(self, hour: Path, table: Kept, rows: pl.DataFrame) -> None:
        public = self._publish(rows)
        with locked(inner_folder(hour.parent)):
            parts = current_parts(hour, table)
            with self._repeats.leaving_out(public, parts, (hour, table)) as new:
                if len(new):
                    first = max((part.end for part in parts if part.origin == self._origin), default=0)
                    part = Part(hour, table, self._origin, first, first + len(new))
                    part.write(new, address_hashes([rows[name] for name in _ADDRESSES]))
                    self._repeats.note_own(part)
                    self.stored += len(new) * (table == "flows")

    def _compact(self, is_over: Callable[[tuple[Path, Kept]], bool]) -> None:
        for hour, table in sorted(self._open_hours):
            with locked(inner_folder(hour.parent)):
                own = [part for part in current_parts(hour, table) if part.origin == self._origin]
                for group in _groups(own):
                    if len(group) >= (2 if is_over((hour, table)) else _MOST_SMALL):
                        _join(group)
                delete_joined(hour)
            if is_over((hour, table)):
                self._open_hours.remove((hour, table))


def delete_joined(hour: Path) -> None:
    """The parts that a larger one has replaced, which a crash may have left."""
    for part in set(every_part(hour)).difference(*(current_parts(hour, table) for table in KEPT)):
        part.delete()


def _by_hour(held: Sequence[pl.DataFrame], clock: str) -> list[pl.DataFrame]:
    if not held:
        return []
    rows = pl.concat(held).filter(pl.col("proto").ne_missing(ARP))
    hours = rows.with_columns(hour=pl.col(clock).dt.truncate(timedelta(hours=1))).partition_by(
        "hour", include_key=False
    )
    return [some for hour in hours for some in hour.iter_slices(MOST_ROWS)]


def _groups(parts: Sequence[Part]) -> Iterator[list[Part]]:
    """Neighbours that would fit in one part."""
    group: list[Part] = []
    for part in parts:
        if group and (part.end - group[0].first > MOST_ROWS or part.first != group[-1].end):
            yield group
            group = []
        group.append(part)
    yield group


def _join(group: Sequence[Part]) -> None:
    rows = pl.concat([part.read() for part in group], how="diagonal_relaxed")
    hashes = address_hashes([parse_addresses(rows[name].unique()) for name in _ADDRESSES])
    group[0]._replace(end=group[-1].end).write(rows, hashes)
