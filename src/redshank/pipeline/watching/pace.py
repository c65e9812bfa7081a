"""How often a chore is done."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pace:
    """Every so many seconds, or more seldom if the chore would take over its share of the time."""

    def __init__(self, seconds: float, share: float = 1) -> None:
        self._seconds, self.share = seconds, share
        self._began = float("-inf")
        self.cost = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._began >= max(self._seconds, self.cost / self.share)

    @contextmanager
    def doing(self) -> Iterator[None]:
        self._began = time.monotonic()
        try:
            yield
        finally:
            self.cost = time.monotonic() - self._began
