"""Finds the files of a log, and tells them apart by how they begin, since names and inodes are used again."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import chain, dropwhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from redshank.sources import zeek
from redshank.sources.compression import decompress, is_compressed
from redshank.sources.live.logs import HEAD, log_format, opening
from redshank.sources.zeek.fields import MARKS

_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


class Copy(NamedTuple):
    """One place where the content of a file is. Renamed, copied or compressed, it keeps its `identity`."""

    path: Path
    identity: str
    log: str  # the name that its rotations share
    head: bytes
    size: int
    modified: float
    start: int | None  # of the content, or None if compressed
    is_settled: bool = False  # unchanged since the scan before


def identity_of(head: bytes) -> str | None:
    found = opening(head)
    return sha256(found[0]).hexdigest()[:24] if found else None


def unpacked(file: BinaryIO, faults: list[str]) -> Iterator[bytes]:
    chunks = decompress(os.pread(file.fileno(), 4, 0), iter(partial(file.read, HEAD), b""), faults.append)
    chunks = dropwhile(lambda chunk: not chunk.strip(b"\0"), chunks)
    return chain([next(chunks, b"").lstrip(b"\0")], chunks)


class Files:
    """A folder's files, or one file and its rotations. For Zeek's `current`, the daily archives beside it as well."""

    def __init__(self, path: Path, day: str, headers: dict[str, str]) -> None:
        self._path, self._is_folder = path, path.is_dir()
        self._folder = path if self._is_folder else path.parent
        self.day, self.headers = day, headers  # the first archive worth a look; each log's header lines
        self.trouble = ""
        self._seen: dict[Path, tuple[tuple[int, int, int, int], Copy | None]] = {}

    def scan(self) -> list[Copy]:
        """Oldest first."""
        seen, self.trouble = {}, ""
        for path, status in sorted(self._listing(), key=lambda each: (each[1].st_mtime_ns, -len(each[0].name))):
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            before, copy = self._seen.get(path, (None, None))
            try:
                copy = (copy and copy._replace(is_settled=True)) if before == stamp else self._examine(path)
                seen[path] = stamp, copy
            except OSError as error:
                self._note(path, error)
        self._seen = seen
        return [copy for _, copy in seen.values() if copy]

    def was_asked_for(self, copy: Copy) -> bool:
        return self._path in (copy.path, copy.path.parent)

    def leave_old_archives(self) -> None:
        self.day = max([self.day, *(folder.name for folder in self._archives()[-2:][:1])])

    def _archives(self) -> list[Path]:
        days = sorted(self._folder.parent.glob(_DAY)) if self._folder.name == "current" else []
        return [folder for folder in days if folder.name >= self.day]

    def _listing(self) -> Iterator[tuple[Path, os.stat_result]]:
        self._is_folder = self._is_folder or self._path.is_dir()
        self._folder = self._path if self._is_folder else self._path.parent
        name, stem = re.escape(self._path.name), re.escape(self._path.stem)
        wanted = re.compile(r"[^.].*" if self._is_folder else rf"{name}([-._].*)?|{stem}[-._][0-9].*")
        for folder in [self._folder, *self._archives()]:
            try:
                for entry in list(os.scandir(folder)):
                    with suppress(FileNotFoundError):
                        if wanted.fullmatch(entry.name) and entry.is_file():
                            yield Path(entry.path), entry.stat()
            except OSError as error:
                self.trouble = f"{folder}: {error.strerror}"

    def _note(self, path: Path, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # it has just been rotated
            self.trouble = f"{path}: {error.strerror}"

    def _examine(self, path: Path) -> Copy | None:
        with path.open("rb") as file:
            status, (start, head) = os.fstat(file.fileno()), _beginning(file)
        if not (identity := identity_of(head)):
            return None
        log = re.split(r"\.|[-_][0-9]", path.name)[0] if self._is_folder else self._path.name
        if log in self.headers and not log_format(head) and b"\t" in head:  # truncated beneath its writer
            head = self.headers[log].encode("latin-1") + head
        found = log_format(head)
        if not found or found == zeek.SUMMARY:
            return None
        if self._is_folder and found in (zeek.TSV, zeek.JSON) and not zeek.shows(head, *MARKS):
            return None
        if found == zeek.TSV and (lines := opening(head)):
            self.headers[log] = lines[1].decode("latin-1")
        return Copy(path, identity, log, head, status.st_size, status.st_mtime, start)


def _beginning(file: BinaryIO) -> tuple[int | None, bytes]:
    """A writer that goes on at its old offset in a truncated file leaves a hole before its next line."""
    descriptor, start = file.fileno(), 0
    if is_compressed(first := os.pread(descriptor, 4, 0)):
        head, chunks = b"", unpacked(file, [])
        while len(head) < HEAD and (chunk := next(chunks, None)) is not None:
            head += chunk
        return None, head[:HEAD]
    if first.startswith(b"\0"):
        with suppress(OSError):
            start = os.lseek(descriptor, 0, os.SEEK_DATA)
        block = os.pread(descriptor, HEAD, start)
        start += len(block) - len(block.lstrip(b"\0"))
    return start, os.pread(descriptor, HEAD, start)
