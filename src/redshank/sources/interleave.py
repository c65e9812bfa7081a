"""Merges streams of blocks by time, row by row, opening each stream only when its turn comes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from redshank.native.jit import Array

Block = TypeVar("Block")


class _Cursor(Generic[Block]):
    """The unread rows of a stream's current block. Its clock never runs backwards, so rows keep their order."""

    def __init__(self, blocks: Iterable[Block], times_of: Callable[[Block], Array], clock: int) -> None:
        self._blocks, self._times_of = iter(blocks), times_of
        self.latest, self._taken = clock, 0
        self._clocks = np.zeros(0, np.int64)

    def refill(self) -> bool:
        while self._taken == len(self._clocks):
            if (block := next(self._blocks, None)) is None:
                return False
            self._block, self._taken = block, 0
            self._clocks = np.maximum.accumulate(np.maximum(self._times_of(block), self.latest))
            self.latest = int(self._clocks.max(initial=self.latest))
        return True

    def take_until(self, time: int) -> tuple[Block, slice, Array]:
        rows = slice(self._taken, max(self._taken, int(np.searchsorted(self._clocks, time, "right"))))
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
    """
    waiting = deque(sorted(streams, key=lambda stream: stream[0]))
    cursors: list[_Cursor[Block]] = []
    while (cursors := [cursor for cursor in cursors if cursor.refill()]) or waiting:
        horizon, first = min(((cursor.latest, number) for number, cursor in enumerate(cursors)), default=(0, 0))
        if waiting and (not cursors or waiting[0][0] <= horizon):
            start, blocks = waiting.popleft()
            cursors.append(_Cursor(blocks, times_of, start))
            continue
        # On a tie the earlier stream goes first, and the one that set the horizon may have more at that time.
        parts = [cursor.take_until(horizon - (number > first)) for number, cursor in enumerate(cursors)]
        parts = [part for part in parts if len(part[2])]
        order = np.argsort(np.concatenate([part[2] for part in parts]), kind="stable") if len(parts) > 1 else None
        yield join([part[:2] for part in parts], order)
