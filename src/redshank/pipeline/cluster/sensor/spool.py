"""Messages that the broker has yet to store, and what a restart needs, in one SQLite file."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from redshank.pipeline.cluster.broker.wire import Body, Stamp
from redshank.schema.errors import FileError

_VERSION = 1
_SET_UP = f"""
    pragma locking_mode = exclusive; pragma journal_mode = wal; pragma journal_size_limit = 4194304;
    begin exclusive;
    create table if not exists messages (sequence integer primary key, watermark, rows, data);
    create table if not exists state (name primary key, value);
    insert or ignore into state values ('version', '{_VERSION}');
    commit;
"""


class Letter(NamedTuple):
    stamp: Stamp
    data: bytes


class Spool:
    """For two threads. Past `limit` bytes, or when the disk is full, the oldest messages go."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._lock, self.limit = folder, RLock(), limit
        self.rows = self.bytes = self.lost_rows = 0
        with self._guarded():
            self._database = sqlite3.connect(folder / "spool.db", timeout=0, check_same_thread=False)
            self._database.executescript(_SET_UP)
        if self.recall("version") != _VERSION:
            raise FileError(folder, "this spool is of another version of Redshank; send it with that one, or delete it")
        self.last = Stamp(*self.recall("last") or (secrets.randbits(63), 0, 0))
        self.remember(last=list(vars(self.last).values()))
        self._count()

    def add(self, bodies: Sequence[Body], watermark: int, **state: Any) -> None:
        """All or nothing. The watermark holds once the last of them has been read."""
        with self._guarded():
            while True:
                try:
                    return self._add(bodies, watermark, state)
                except sqlite3.OperationalError as error:
                    self._count()
                    if error.sqlite_errorcode != sqlite3.SQLITE_FULL or not self.bytes:
                        raise
                    self.limit = min(self.limit, self.bytes) // 2
                    with self._database:
                        self._make_room(0)

    def peek(self) -> tuple[Stamp, Letter | None]:
        """The last stamp given out, and the oldest message."""
        with self._guarded():
            row = self._database.execute("select sequence, watermark, data from messages order by 1").fetchone()
            return self.last, row and Letter(Stamp(self.last.epoch, row[0], row[1]), row[2])

    def remove(self, sequence: int) -> None:
        with self._guarded(), self._database:
            self._delete(sequence)

    def remember(self, **state: Any) -> None:
        with self._guarded(), self._database:
            self._write(state)

    def recall(self, name: str) -> Any:
        with self._guarded():
            row = self._database.execute("select value from state where name = ?", [name]).fetchone()
        return row and json.loads(row[0])

    def close(self) -> None:
        with self._guarded():
            self._database.close()

    def _add(self, bodies: Sequence[Body], watermark: int, state: dict[str, Any]) -> None:
        stamp, promised = self.last, self.last.watermark
        with self._database:
            self._make_room(sum(len(body.data) for body in bodies))
            for number, body in enumerate(bodies, 1):
                stamp = Stamp(stamp.epoch, stamp.sequence + 1, watermark if number == len(bodies) else promised)
                row = stamp.sequence, stamp.watermark, body.rows, body.stamped(stamp)
                self._database.execute("insert into messages values (?, ?, ?, ?)", row)
                self.rows, self.bytes = self.rows + body.rows, self.bytes + len(row[-1])
            self._write(state | {"last": [stamp.epoch, stamp.sequence, watermark]})
        self.last = Stamp(stamp.epoch, stamp.sequence, watermark)

    def _make_room(self, size: int) -> None:
        while self.bytes and self.bytes + size > self.limit:
            self.lost_rows += self._delete(self._database.execute("select min(sequence) from messages").fetchone()[0])

    def _delete(self, sequence: int) -> int:
        found = self._database.execute("select rows, length(data) from messages where sequence = ?", [sequence])
        rows, size = found.fetchone() or (0, 0)
        self._database.execute("delete from messages where sequence = ?", [sequence])
        self.rows, self.bytes = self.rows - rows, self.bytes - size
        return int(rows)

    def _count(self) -> None:
        totals = self._database.execute("select total(rows), total(length(data)) from messages").fetchone()
        self.rows, self.bytes = map(int, totals)

    def _write(self, state: dict[str, Any]) -> None:
        self._database.executemany("replace into state values (?, ?)", [(k, json.dumps(v)) for k, v in state.items()])

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                is_taken = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
                raise FileError(self._folder, "another sensor uses this spool" if is_taken else str(error)) from None
