"""Keeps a few paths within a user's reach though a folder above them is closed, without opening that folder.

Python, or the store, may lie under /root. This process alone is given a view in which the closed folder is empty but
for those paths, as systemd's `TemporaryFileSystem` and `BindPaths` would do.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from redshank.sources.live.system import call

_NEW_MOUNTS, _BIND, _RECURSIVE, _SLAVE = 0x20000, 1 << 12, 1 << 14, 1 << 19


def keep_within_reach(paths: Iterable[Path], uid: int, groups: list[int]) -> None:
    hidden: dict[Path, Path] = {}  # each path, and the first closed folder above it
    for path in sorted({form for each in paths if each.exists() for form in (each.absolute(), each.resolve())}):
        closed = [folder for folder in reversed(path.parents) if not _may_enter(folder, uid, groups)]
        if closed and not any(path.is_relative_to(kept) for kept in hidden):
            hidden[path] = closed[0].resolve()
    if not hidden:
        return
    here, mask = Path.cwd(), os.umask(0o022)
    try:
        with ThreadPoolExecutor(1) as pool:
            root = pool.submit(_make_view, hidden, here).result()
    except (OSError, AttributeError) as error:
        path, closed_folder = next(iter(hidden.items()))
        raise OSError(f"{path} lies in {closed_folder}, which is closed to that user") from error
    finally:
        os.umask(mask)
    os.fchdir(root)
    os.chroot(".")  # unlike a new namespace, this reaches the threads that are already running
    os.chdir(here)
    os.close(root)


def _may_enter(folder: Path, uid: int, groups: list[int]) -> bool:
    status = folder.stat()
    return bool(status.st_mode & (0o100 if status.st_uid == uid else 0o010 if status.st_gid in groups else 0o001))


def _make_view(hidden: dict[Path, Path], here: Path) -> int:
    """On a thread of its own, which alone enters the new namespace. Returns the root folder there."""
    call("unshare", _NEW_MOUNTS)
    os.open("/proc/thread-self/ns/mnt", os.O_RDONLY)  # never closed: it keeps the namespace after this thread
    call("mount", None, b"/", None, _SLAVE | _RECURSIVE, None)  # so that nothing below is seen outside
    sources = {path: (os.open(path, os.O_PATH), path.is_dir()) for path in hidden}
    for closed in sorted(set(hidden.values())):
        if closed.exists():
            call("mount", b"tmpfs", bytes(closed), b"tmpfs", 0, b"mode=755,size=1m")
    for path, (source, is_folder) in sources.items():
        (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
        if not (is_folder or path.exists()):
            path.touch()
        call("mount", f"/proc/thread-self/fd/{source}".encode(), bytes(path), None, _BIND | _RECURSIVE, None)
        os.close(source)
    here.mkdir(parents=True, exist_ok=True)
    return os.open("/", os.O_PATH)
