"""Merges streams of blocks by time, row by row, opening each stream only when its turn comes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from redshank.native.jit import Array
from redshank.sources.inputs import MANY

Block = TypeVar("Block")
_FEW_ROWS = 1 << 14
_FOREVER = (1 << 63) - 1  # no row may be later, or it would never be taken


class _Cursor(Generic[Block]):
    """The unread rows of a stream's current block. Its clock never runs backwards, so rows keep their order."""

    def __init__(self, blocks: Iterable[Block], times_of: Callable[[Block], Array], clock: int, few: int) -> None:
        self._blocks, self._times_of, self._few = iter(blocks), times_of, few
        self.latest, self._taken = clock, 0
        self._clocks = np.zeros(0, np.int64)
        self._next: Block | None = None
        self.is_last = False  # known only for a block of few rows, as it takes reading the next

    def __len__(self) -> int:
        return len(self._clocks) - self._taken

    def refill(self) -> bool:
        while not len(self):
            if (block := next(self._blocks, None) if self._next is None else self._next) is None:
                return False
            self._block, self._taken, self._next = block, 0, None
            self._clocks = np.maximum.accumulate(np.maximum(self._times_of(block), self.latest))
            self.latest = int(self._clocks.max(initial=self.latest))
            if len(self) < self._few:
                self._next = next(self._blocks, None)
                self.is_last = self._next is None
        return True

    def take_until(self, time: int) -> tuple[Block, slice, Array]:
        rows = slice(self._taken, max(self._taken, int(self._clocks.searchsorted(time, "right"))))
        self._taken = rows.stop
        return self._block, rows, self._clocks[rows]


def interleave(
    streams: Iterable[tuple[int, Iterable[Block]]],
    times_of: Callable[[Block], Array],
    join: Callable[[list[tuple[Block, slice]], Array | None], Block],
) -> Iterator[Block]:
    """Merge `streams`, each given with a time that is no later than its first row's.

    `join` gets rows of some blocks, and the order in which to put them: None where they come from only one.
    The order of the rows does not depend on where the blocks end.

    Of many short streams, several are opened early and merged in one step. A step for each would visit all the others.
    """
    waiting = deque(sorted(streams, key=lambda stream: stream[0]))
    few = _FEW_ROWS if len(waiting) >= MANY else 0
    cursors: list[_Cursor[Block]] = []
    while (cursors := [cursor for cursor in cursors if cursor.refill()]) or waiting:
        # On a tie the earlier stream goes first, and the one that sets the horizon may have more at that time.
        ends = [(cursor.latest, number) for number, cursor in enumerate(cursors) if not cursor.is_last]
        horizon = min(ends, default=(_FOREVER, len(cursors)))
        soonest, opened = min((cursor.latest for cursor in cursors), default=_FOREVER), 0
        while waiting and waiting[0][0] <= (horizon[0] if opened < few else soonest):
            start, blocks = waiting.popleft()
            if (cursor := _Cursor(blocks, times_of, start, few)).refill():
                soonest, opened = min(soonest, cursor.latest), opened + len(cursor)
                horizon = horizon if cursor.is_last else min(horizon, (cursor.latest, len(cursors)))
                cursors.append(cursor)
        time, first = min(horizon, (waiting[0][0], len(cursors))) if waiting else horizon
        parts = [cursor.take_until(time - (number > first)) for number, cursor in enumerate(cursors)]
        if parts := [part for part in parts if len(part[2])]:
            order = np.argsort(np.concatenate([part[2] for part in parts]), kind="stable") if parts[1:] else None
            yield join([part[:2] for part in parts], order)
