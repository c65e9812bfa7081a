"""A queue between two threads, bounded by the rows in it."""

from collections import deque
from threading import Condition
from typing import Generic, TypeVar

from redshank.schema.tables import Batch

Item = TypeVar("Item")
_MOST_ROWS, _MOST_ITEMS = 2_000_000, 4096


class Backlog(Generic[Item]):
    def __init__(self) -> None:
        self._items: deque[tuple[Item, int]] = deque()
        self._changed = Condition()
        self.rows = 0

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: Item, rows: int = 0) -> None:
        """Waits while it is full."""
        with self._changed:
            self._changed.wait_for(lambda: self.rows < _MOST_ROWS and len(self._items) < _MOST_ITEMS)
            self._items.append((item, rows))
            self.rows += rows
            self._changed.notify_all()

    def take(self, seconds: float) -> Item | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._items, seconds):
                return None
            item, rows = self._items.popleft()
            self.rows -= rows
            self._changed.notify_all()
            return item


def rows_in(batch: Batch) -> int:
    return sum(map(len, batch.values()))


def filled(batch: Batch) -> Batch:
    return {table: rows for table, rows in batch.items() if len(rows)}
