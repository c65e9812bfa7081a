"""One file for each origin, which is always a whole checkpoint or absent. What it holds is the origin's business."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from redshank.store.database import Store
from redshank.store.private import file_name_of, locked, private_folder, writing_durably


@contextmanager
def saving_checkpoint(store: Store, origin: str) -> Iterator[BinaryIO]:
    """Replaces the last one if the block succeeds."""
    path = _path(store, origin)
    with store.guarding(), locked(private_folder(path.parent)), writing_durably(path) as stream:
        yield stream


def find_checkpoint(store: Store, origin: str) -> Path | None:
    with store.guarding():
        return path if (path := _path(store, origin)).exists() else None


def _path(store: Store, origin: str) -> Path:
    return store.folder / "checkpoints" / file_name_of(origin)
