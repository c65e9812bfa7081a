"""Merges the sensors' rows by event time. What comes out depends on the stream's messages and nothing else."""

from collections import Counter
from dataclasses import asdict
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from redshank.pipeline.cluster.broker.wire import BadMessageError, Kind, Message
from redshank.pipeline.cluster.engine.overlap import MERGED, NOTHING_SEEN, SENSOR, once, sightings
from redshank.pipeline.cluster.engine.roster import MOST_SENSORS, Member
from redshank.schema.protocols import SECOND
from redshank.schema.tables import CLOCKS, TIME, Batch, Table
from redshank.sources.live import Position

MOST_HELD = 1_000_000  # rows; beyond this the oldest are let go without waiting
_ROUND_ROWS, _ROUND_TIME = 200_000, SECOND
_LONGEST_STEP = 2 * SECOND  # so that the time for which the broker was away is no sensor's silence
_NEVER = 1 << 62
_NUMBERS = ("clock", "time", "changed_at", "_round_at", "_round_rows", "_cut")


class Merger:
    def __init__(self, grace_seconds: float) -> None:
        self.grace = round(grace_seconds * SECOND)
        self.members: dict[str, Member] = {}
        self.counts: Counter[str] = Counter()  # since the process started
        self.clock = 0  # how long the stream has run
        self.time = self.changed_at = 0  # the broker's stamps on the last message, and on the last with rows
        self._round_at = self._round_rows = self._cut = 0
        self._held: dict[Table, list[pl.DataFrame]] = {table: [] for table in MERGED}
        self._open: Batch = {}  # each sensor's latest interim rows
        self._seen = dict.fromkeys(MERGED, NOTHING_SEEN)
        self._interim: Batch | None = None

    @property
    def held_rows(self) -> int:
        return sum(len(rows) for parts in self._held.values() for rows in parts)

    @property
    def is_waiting(self) -> bool:
        """Whether the mere passing of time would change anything."""
        awaited = (not each.has_ended and self.clock - each.heard < self.grace for each in self.members.values())
        return bool(self.held_rows) or any(awaited)

    def tick(self, time: int) -> Batch:
        self._advance(time)
        return self._round()

    def add(self, sensor: str, message: Message, time: int) -> Batch:
        """Returns the rows that can now be let go."""
        if sensor not in self.members and len(self.members) >= MOST_SENSORS:
            raise BadMessageError(f"there are {MOST_SENSORS:,} sensors already")
        self._advance(time)
        member = self.members.setdefault(sensor, Member(self.clock, self.clock))
        if not member.is_new(message):
            self.counts["resent"] += 1
            return self._round()
        member.hear(message, self.clock, time)
        batch = {table: _shifted(rows, member.offset) for table, rows in message.batch.items()}
        if message.kind is not Kind.HEARTBEAT:
            self.changed_at, self._interim = time, None
        if message.kind is Kind.ROWS:
            self._hold(sensor, batch)
        elif message.kind is not Kind.HEARTBEAT:
            self._replace_open(sensor, batch)
        # System calls keep their order, and no other sensor has anything to say about them.
        calls: Batch = {"calls": batch["calls"]} if message.kind is Kind.ROWS and "calls" in batch else {}
        return self._round() | calls

    def interim(self) -> Batch:
        """What is held back or still open at a sensor, as it would be let go."""
        if self._interim is None:
            parts = {table: [*self._held[table], *self._still_open(table)] for table in MERGED}
            self._interim = {table: self._in_order(table, some)[0] for table, some in parts.items() if some}
        return self._interim

    def state(self) -> Position:
        members = {name: asdict(each) for name, each in self.members.items()}
        frames = {f"held {table}": _joined(parts) for table, parts in self._held.items() if parts}
        frames |= {f"open {table}": rows for table, rows in self._open.items()}
        frames |= {f"seen {table}": rows for table, rows in self._seen.items()}
        return {"members": members, **{name: getattr(self, name) for name in _NUMBERS}, **frames}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _NUMBERS})
        self.members = {name: Member(**each) for name, each in state["members"].items()}
        self._held = {table: [state[key]] if (key := f"held {table}") in state else [] for table in MERGED}
        self._open = {table: state[key] for table in MERGED if (key := f"open {table}") in state}
        self._seen = {table: state[f"seen {table}"] for table in MERGED}

    def _advance(self, time: int) -> None:
        self.clock += min(max(time - self.time, 0), _LONGEST_STEP) if self.time else 0
        self.time = time

    def _hold(self, sensor: str, batch: Batch) -> None:
        for table, rows in batch.items():
            if table in MERGED and len(rows):
                self._held[table].append(rows.with_columns(sensor=_mark(sensor)))
                self._round_rows += len(rows)
                self.members[sensor].late_rows += int((_clocks(table, rows) < self._cut).sum())

    def _replace_open(self, sensor: str, batch: Batch) -> None:
        """With no table, the sensor has ended and nothing is open."""
        for table in MERGED:
            if table in batch or not batch:
                parts = [self._open[table].filter(pl.col("sensor") != _mark(sensor))] if table in self._open else []
                if parts := parts + [rows.with_columns(sensor=_mark(sensor)) for rows in batch.values()]:
                    self._open[table] = _joined(parts)

    def _still_open(self, table: Table) -> list[pl.DataFrame]:
        """A sensor may have sent some of its interim rows for good since."""
        if (rows := self._open.get(table)) is None or rows.is_empty():
            return []
        opened = sightings(table, rows)
        sent = pl.concat([self._seen[table], *(sightings(table, each) for each in self._held[table])])
        sent = sent.filter(pl.col("identity").is_in(opened["identity"].implode()))
        rows = rows.filter(~opened.hash_rows().is_in(sent.hash_rows().implode()))
        return [rows] if len(rows) else []

    def _round(self) -> Batch:
        """Rows are let go about once a second, since sorting a few at a time would cost far more."""
        if self.clock - self._round_at < _ROUND_TIME and self._round_rows < _ROUND_ROWS:
            return {}
        self._round_at, self._round_rows = self.clock, 0
        cut, batch = self._next_cut(), Batch()
        for table, parts in self._held.items():
            pieces = [_split(table, rows, cut) for rows in parts]
            if ready := [before for before, _ in pieces if len(before)]:
                self._held[table] = [after for _, after in pieces if len(after)]
                batch[table], self._seen[table] = self._in_order(table, ready)
                self.counts["overlap"] += sum(map(len, ready)) - len(batch[table])
                self._cut = max(self._cut, int(_clocks(table, batch[table]).max(initial=0)))
                self._interim = None
        return batch

    def _next_cut(self) -> int:
        """At first, sensors that have not been heard from yet get their grace too."""
        marks = [each.watermark for each in self.members.values() if each.holds_back(self.clock, self.grace)]
        cut = min(marks, default=_NEVER) if self.clock >= self.grace else 0
        if (excess := self.held_rows - MOST_HELD) > 0:
            clocks = np.concatenate([_clocks(table, rows) for table, parts in self._held.items() for rows in parts])
            cut = max(cut, int(np.partition(clocks, excess - 1)[excess - 1]) + 1)
        return cut

    def _in_order(self, table: Table, parts: list[pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """And all the sightings, with theirs. Rows of one time and one sensor stay in the order that it gave them."""
        rows = _joined(parts)
        order = np.lexsort((rows["sensor"].to_numpy(), _clocks(table, rows)))
        rows, seen = once(table, rows.rechunk()[order], self._seen[table])
        return rows.drop("sensor"), seen


def _mark(sensor: str) -> pl.Expr:
    return pl.lit(crc32(sensor.encode()), SENSOR)


def _clocks(table: Table, rows: pl.DataFrame) -> np.ndarray:
    return rows[CLOCKS[table]].to_physical().to_numpy()


def _split(table: Table, rows: pl.DataFrame, cut: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    is_ready = _clocks(table, rows) < cut
    if is_ready.all() or not is_ready.any():
        return (rows, rows.clear()) if is_ready[0] else (rows.clear(), rows)
    return rows.filter(is_ready), rows.filter(~is_ready)


def _shifted(rows: pl.DataFrame, offset: int) -> pl.DataFrame:
    return rows.with_columns(pl.col(TIME) + pl.duration(microseconds=offset)) if offset else rows


def _joined(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Their columns differ if the engine was started again with another model."""
    return pl.concat(parts, how="diagonal", rechunk=False)
