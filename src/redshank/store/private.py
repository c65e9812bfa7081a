"""Files and folders that only their owner can read, and that a crash leaves whole."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
    return path


def file_name_of(origin: str) -> str:
    """Safe in a path, whatever the origin is called."""
    return sha256(origin.encode(errors="backslashreplace")).hexdigest()[:12]


@contextmanager
def writing_durably(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is on the disk. The next try overwrites a killed one's draft."""
    draft = private_folder(path.parent) / f".{path.name}.part"
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with _opened(path.parent) as folder:
        os.fsync(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for other threads and processes. The lock ends with its holder."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
