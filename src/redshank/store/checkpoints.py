"""One file for each origin, which is always a whole checkpoint or absent. What it holds is the origin's business."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from redshank.store.database import Store, StoreError
from redshank.store.private import file_name_of, inner_file, inner_folder, locked, writing_durably


@contextmanager
def saving_checkpoint(store: Store, origin: str) -> Iterator[BinaryIO]:
    """Replaces the last one if the block succeeds."""
    path = _path(store, origin)
    with store.guarding(), locked(inner_folder(path.parent)), writing_durably(path) as stream:
        yield stream


def find_checkpoint(store: Store, origin: str) -> Path | None:
    with store.guarding():
        return path if (path := _path(store, origin)).exists() else None


@contextmanager
def claiming(store: Store, origin: str) -> Iterator[None]:
    """Keeps other processes on this machine from watching as the same origin. The claim ends with its holder."""
    path = _path(store, origin).with_suffix(".lock")
    with ExitStack() as stack:
        with store.guarding():
            inner_folder(path.parent)
            inner_file(path)
            try:
                fcntl.flock(stack.enter_context(path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise taken(store, origin) from None
        yield


def taken(store: Store, origin: str) -> StoreError:
    return StoreError(store.name, f"another watch is running as {origin!r}; stop it, or change --name (or --share)")


def _path(store: Store, origin: str) -> Path:
    return store.folder / "checkpoints" / file_name_of(origin)
