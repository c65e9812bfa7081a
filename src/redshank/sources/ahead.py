"""Runs one stage of the pipeline on a thread of its own. Kernels and Polars release the GIL, so stages overlap."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item], depth: int = 2) -> Iterator[Item]:
    """The same items, made up to `depth` in advance. None is not allowed among them."""
    iterator = iter(items)
    pool = ThreadPoolExecutor(1)
    try:
        pending = [pool.submit(next, iterator, None) for _ in range(depth)]
        while (item := _result(pending.pop(0))) is not None:
            pending.append(pool.submit(next, iterator, None))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _result(future: Future[Item]) -> Item:
    # Ctrl-C may land on another thread, and its handler runs only once the main one wakes.
    while not wait([future], timeout=0.1).done:
        continue
    return future.result()
