"""Files and folders that only their owner can read, and that a crash leaves whole.

What root makes inside another user's store becomes that user's, who could otherwise neither read it nor add to it.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
    return path


def inner_folder(path: Path) -> Path:
    """A private folder that belongs to the owner of the one above it."""
    if not path.is_dir():
        with _opened(private_folder(path), os.O_DIRECTORY | os.O_NOFOLLOW) as descriptor:
            _leave_to_owner(descriptor, path.parent)
    return path


def inner_file(path: Path) -> Path:
    """An empty one, unless it is there."""
    with suppress(FileExistsError):
        _new_file(path).close()
    return path


def file_name_of(origin: str) -> str:
    """Safe in a path, whatever the origin is called."""
    return sha256(origin.encode(errors="backslashreplace")).hexdigest()[:12]


@contextmanager
def writing_durably(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is on the disk. The next try replaces a killed one's draft."""
    draft = inner_folder(path.parent) / f".{path.name}.part"
    draft.unlink(missing_ok=True)
    try:
        with _new_file(draft) as stream:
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


def _new_file(path: Path) -> BinaryIO:
    """Never one that exists, so a link that was left under this name leads nowhere."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    _leave_to_owner(descriptor, path.parent)
    return os.fdopen(descriptor, "wb")


def _leave_to_owner(descriptor: int, folder: Path) -> None:
    if os.geteuid() == 0 and (status := folder.stat()).st_uid:
        os.fchown(descriptor, status.st_uid, status.st_gid)


@contextmanager
def _opened(folder: Path, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
