"""Takes batches from the feed, and spools them about once a second together with our place in the input."""

import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from redshank.pipeline.cluster.broker.wire import Body, Heartbeat, Kind, pack_rows
from redshank.pipeline.cluster.sensor.inputs import FileRun
from redshank.pipeline.cluster.sensor.interim import Interim
from redshank.pipeline.cluster.sensor.obeying import Obedience
from redshank.pipeline.cluster.sensor.spool import Spool
from redshank.pipeline.cluster.sensor.watermark import Watermark, wall_clock
from redshank.pipeline.watching.backlog import filled, rows_in
from redshank.pipeline.watching.bookmark import Bookmark, Place
from redshank.pipeline.watching.live_run import LiveRun
from redshank.pipeline.watching.reader import Mark
from redshank.schema.errors import RedshankError
from redshank.schema.tables import CLOCKS, NO_TIME, Batch, Table, join_batches

_GATHER_SECONDS, _GATHER_ROWS = 1, 1 << 15
_TURN_SECONDS = 0.05
_PATIENCE = {"interface": 0, "listen": 60, "follow": 60}  # a pipe or a file may bring old rows at any time
_PAUSED, _TOO_LARGE = "rows were not sent, as the sensor was paused", "rows were too large for a message"


class Collector:
    def __init__(self, run: LiveRun, spool: Spool, saved: Bookmark, export: Callable[[Batch], None]) -> None:
        self._run, self._spool, self._saved, self._export = run, spool, saved, export
        self._is_files = isinstance(run, FileRun)
        self._can_wait = self._is_files or run.source.kind == "follow"  # its input stays on the disk
        self._place, self._began = Place(str(run.source), saved, []), wall_clock()
        self._watermark = Watermark(spool.last.watermark, run.settings.meter, _PATIENCE.get(run.source.kind))
        self._interim = Interim(run.settings.watch.look_seconds)
        self.source = run.feed.name if self._is_files else str(run.source)
        self.obedience = Obedience(run, spool)
        self.open_rows: dict[str, Body] = {}  # the latest of each table, for the courier
        self.repeated_rows = 0
        self._paused_at = NO_TIME if self.obedience.heeded.is_paused else None  # by the data's clock

    def collect(self, batches: Iterator[Batch]) -> None:
        gathered: list[Batch] = []
        stop, due = self._run.stop, time.monotonic() + _GATHER_SECONDS
        try:
            for batch in batches:
                self._wait_for_leave()
                if self._is_files and stop.is_set():
                    return  # these flows may have been cut short; the next start reads them whole
                gathered.append(self._new_rows(batch))
                if time.monotonic() >= due or sum(map(rows_in, gathered)) >= _GATHER_ROWS:
                    rows, gathered, due = join_batches(gathered), [], time.monotonic() + _GATHER_SECONDS
                    self._spool_rows(rows)
                    self.open_rows.update(self._interim.news(self._still_open))
        except RedshankError:
            if gathered and not self._can_wait:  # they cannot be read again
                self._spool_rows(join_batches(gathered))
            raise
        self._spool_rows(join_batches(gathered))
        self.open_rows.clear()
        if not (self._can_wait and stop.is_set()):
            self._spool.add([Body(Kind.ENDED)], self._watermark.promised)

    def heartbeat(self) -> Heartbeat:
        """Any thread may ask."""
        counts, spool, obedience = self._run.feed.counts(), self._spool, self.obedience
        return Heartbeat(
            machine=socket.gethostname(),
            source=self.source[:1000],
            started_at=self._began,
            sent_at=wall_clock(),
            is_live=self._watermark.is_live,
            packets=counts.packets,
            records=counts.records,
            dropped=counts.dropped,
            flows=self._run.ledger.flows,
            late_rows=self._watermark.late_rows,
            spooled_rows=spool.rows,
            spooled_bytes=spool.bytes,
            lost_rows=spool.lost_rows,
            is_paused=obedience.heeded.is_paused,
            can_filter=self._run.source.kind == "interface",
            capture_filter=obedience.capture_filter[:2000],
            wished_filter=obedience.heeded.capture_filter,
            troubles=tuple(each[:2000] for each in (counts.trouble, obedience.refusal) if each),
        )

    def _wait_for_leave(self) -> None:
        while True:
            self.obedience.obey()
            self._note_pause()
            is_held = self._is_files and self.obedience.heeded.is_paused
            is_full = self._can_wait and self._spool.bytes > self._spool.limit // 2
            if not (is_held or is_full) or self._run.stop.wait(_TURN_SECONDS):
                return

    def _note_pause(self) -> None:
        if not self.obedience.heeded.is_paused:
            self._paused_at = None
        elif self._paused_at is None:
            starts: list[Any] = [_began(table, rows).max() for table, rows in self._run.feed.interim().items()]
            self._paused_at = max(filter(None, starts), default=NO_TIME)

    def _before_pause(self, batch: Batch) -> Batch:
        """What was open at the pause is still sent, or an incident that rests on it would be withdrawn."""
        if self._paused_at is None:
            return batch
        return filled({table: rows.filter(_began(table, rows) <= self._paused_at) for table, rows in batch.items()})

    def _new_rows(self, batch: Batch) -> Batch:
        if not rows_in(batch):
            return {}
        self._place.recognise(self._beginning)
        new = self._place.new_rows(batch, getattr(self._run.feed, "has_ended", False))
        self.repeated_rows += rows_in(batch) - rows_in(new)
        kept = self._before_pause(new)
        if discarded := rows_in(new) - rows_in(kept):
            self._run.ledger.losses[_PAUSED] += discarded
            self._watermark.see(new)
        return kept

    def _spool_rows(self, batch: Batch) -> None:
        bodies = [body for table, rows in batch.items() for body in pack_rows(table, rows)]
        if left_out := rows_in(batch) - sum(body.rows for body in bodies):
            self._run.ledger.losses[_TOO_LARGE] += left_out
        self._watermark.count_late(batch)
        self._watermark.see(batch)
        self._spool.add(bodies, self._watermark.advance(), bookmark=self._bookmark())
        self._interim.earn(rows_in(batch))
        self._export(batch)

    def _bookmark(self) -> dict[str, Any]:
        mine = self._place.bookmark(Mark({}, self._run.feed.position(), 0), self._beginning)
        taken = Counter(mine.taken) | Counter(self._saved.taken if self._place.is_catching_up else {})
        return vars(replace(mine, taken=taken, reached=None))

    def _still_open(self) -> Batch:
        return {} if self._place.is_catching_up else self._before_pause(self._run.feed.interim())

    @property
    def _beginning(self) -> bytes:
        return getattr(self._run.feed, "beginning", b"")


def _began(table: Table, rows: pl.DataFrame) -> pl.Series:
    """Rows that have no time count as later than any pause."""
    return rows["start" if table == "flows" else CLOCKS[table]].replace(NO_TIME, None)
