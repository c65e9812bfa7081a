"""Runs one stage of the pipeline on a thread of its own. Kernels and Polars release the GIL, so stages overlap."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item], depth: int = 2) -> Iterator[Item]:
    """The same items, made up to `depth` in advance. None is not allowed among them."""
    iterator = iter(items)
    pool = ThreadPoolExecutor(1)
    try:
        pending = [pool.submit(next, iterator, None) for _ in range(depth)]
        while (item := pending.pop(0).result()) is not None:
            pending.append(pool.submit(next, iterator, None))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
