"""Our place in the input, such that after a restart each row is judged once.

A followed log has a position. A pipe has none, but is known by its first bytes if it comes again, and then the rows
that were taken before are passed over. Any other input has moved on, so the flows that were open count as ended.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from redshank.pipeline.watching.backlog import filled
from redshank.pipeline.watching.reader import Mark
from redshank.schema.tables import CLOCKS, Batch


@dataclass(frozen=True)
class Bookmark:
    source: str = ""
    position: dict[str, Any] | None = None
    beginning: str = ""  # in hexadecimal
    taken: dict[str, int] = field(default_factory=dict)  # rows of each table
    reached: datetime | None = None  # by the data's clock


class Place:
    def __init__(self, source: str, saved: Bookmark, carried: list[Batch]) -> None:
        """`carried` had been read when `saved` was made, but not given to the engine."""
        self._saved, self._carried, self._is_known = saved, carried, False
        self._mine = Bookmark(source)
        self._to_skip: Counter[str] = Counter()
        self._taken: Counter[str] = Counter()
        self._goal: datetime | None = None
        self._tail: list[Batch] = []

    @property
    def is_catching_up(self) -> bool:
        """The store and the checkpoint then know more than we do."""
        reached = self._mine.reached
        return self._to_skip.total() > 0 or bool(self._goal and (not reached or reached < self._goal))

    def recognise(self, beginning: bytes) -> list[Batch]:
        """Once there is a row, or at once for what is no pipe. Returns the rows that are to be taken first."""
        if self._is_known:
            return []
        self._is_known, carried, self._carried = True, self._carried, []
        earlier = bytes.fromhex(self._saved.beginning)
        if beginning and earlier and (beginning.startswith(earlier) or earlier.startswith(beginning)):
            self._to_skip, self._goal = Counter(self._saved.taken), self._saved.reached
            return []
        return [] if self._saved.position and self._saved.source == self._mine.source else carried

    def new_rows(self, batch: Batch, may_be_cut: bool) -> Batch:
        """Those that were not taken before. If they `may_be_cut`, they stay `unsettled`."""
        self._reach(batch)
        skipped = {table: min(len(rows), self._to_skip[table]) for table, rows in batch.items()}
        self._to_skip.subtract(skipped)
        batch = filled({table: rows[skipped[table] :] for table, rows in batch.items()})
        self._taken.update(skipped)
        if may_be_cut:
            self._tail.append(batch)
        else:
            self._taken.update({table: len(rows) for table, rows in batch.items()})
        return batch

    def unsettled(self, mark: Mark) -> list[Batch]:
        """What a look sees beside the engine's open panes."""
        self._reach(mark.interim)
        return list(filter(None, [*self._carried, *self._tail, mark.interim]))

    def bookmark(self, mark: Mark, beginning: bytes) -> Bookmark:
        if not self._is_known:
            return self._saved
        return replace(self._mine, position=mark.position, beginning=beginning.hex(), taken=dict(self._taken))

    def _reach(self, batch: Batch) -> None:
        times: list[Any] = [self._mine.reached, *(rows[CLOCKS[table]].max() for table, rows in batch.items())]
        self._mine = replace(self._mine, reached=max(filter(None, times), default=None))
