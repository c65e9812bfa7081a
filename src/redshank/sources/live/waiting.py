"""Waits for an input on a thread of its own, so that a feed can speak while the input is silent."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Event, Thread
from typing import TypeVar

from redshank.sources.live import BEAT_SECONDS

Item = TypeVar("Item")


def promptly(items: Iterable[Item], stop: Event, depth: int = 4) -> Iterator[Item | None]:
    """The items, made up to `depth` in advance, and None for each beat without one. Setting `stop` must end them."""
    queue: Queue[Item | Exception] = Queue(depth)

    def produce() -> None:
        try:
            for item in items:
                queue.put(item)
            queue.put(StopIteration())
        except Exception as error:
            queue.put(error)

    (thread := Thread(target=produce, name="feed", daemon=True)).start()
    try:
        while not isinstance(item := _next(queue), Exception):
            yield item
    except GeneratorExit:
        stop.set()
        while thread.is_alive():
            _next(queue, 0.05)
        raise
    if not isinstance(item, StopIteration):
        raise item


def _next(queue: Queue[Item], seconds: float = BEAT_SECONDS) -> Item | None:
    with suppress(Empty):
        return queue.get(timeout=seconds)
    return None
