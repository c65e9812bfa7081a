"""Finds the files behind the arguments, and gives the bytes of each: unpacked, and only until told to stop."""

import os
import select
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from threading import Event
from typing import TypeAlias

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.compression import decompress, is_compressed

Location: TypeAlias = str | os.PathLike[str]
STANDARD_INPUT = "-"
MANY = 64  # inputs, from which on the fixed cost of each matters
_CHUNK = 1 << 20
_HEAD = 1 << 16
_POLL_SECONDS = 0.1


class Input:
    """A file or a pipe. A file can be read many times; a pipe, once."""

    def __init__(self, location: Location, stop: Event, in_folder: bool = False) -> None:
        self.path = None if location == STANDARD_INPUT else Path(location)
        self.stop, self.in_folder = stop, in_folder
        self.account = Account("standard input" if self.path is None else str(location))
        self.is_file = self.path is not None and self.path.is_file()
        self.is_compressed = False
        self._head: bytes | None = None
        self._rest_of_pipe: Iterator[bytes] = iter(())
        if self.path and self.is_file:
            self.account.size = self.path.stat().st_size

    @property
    def head(self) -> bytes:
        """The first 64 KB or so, unpacked: enough to tell the format."""
        if self._head is None:
            if self.is_file:
                return _head_of_file(self)
            self._head, self._rest_of_pipe = _peek(self._unpacked())
            self.account.position = 0
        return self._head

    @head.setter
    def head(self, head: bytes) -> None:
        self._head = head

    def chunks(self) -> Iterator[bytes]:
        return self._unpacked() if self.is_file else chain([self.head], self._rest_of_pipe)

    def resume(self, head: bytes, rest: Iterator[bytes]) -> None:
        """Go on with a pipe that another has begun to read."""
        self.head, self._rest_of_pipe = _peek(chain([head], rest))

    def held(self) -> "Input":
        """Take a pipe into memory, so that it too can be read again."""
        if not self.is_file:
            self.head = b"".join(self.chunks())
        return self

    def previews(self) -> Iterator["Input"]:
        """Stand-ins with accounts of their own: the head alone, and then, for when that tells nothing, a whole file."""
        files: list[Location] = [self.path] if self.path and self.is_file else []
        for location in [STANDARD_INPUT, *files]:
            preview = Input(location, self.stop)
            preview.head, preview.account = self.head, Account(self.account.name, self.account.format)
            preview.is_compressed = self.is_compressed
            yield preview

    def _unpacked(self) -> Iterator[bytes]:
        head, rest = _peek(self._stored())
        self.is_compressed = is_compressed(head)
        stored = chain([head], rest)
        return decompress(head, stored, self.account.warn) if self.is_compressed else stored

    def _stored(self) -> Iterator[bytes]:
        self.account.position = 0
        try:
            with open(self.path or 0, "rb", buffering=0, closefd=bool(self.path)) as stream:
                grace = _CHUNK  # what was already in a pipe when the stop came
                while grace > 0:
                    if not (self.is_file or select.select([stream], [], [], _POLL_SECONDS)[0]):
                        grace *= not self.stop.is_set()
                    elif chunk := stream.read(_CHUNK):
                        self.account.position += len(chunk)
                        grace -= len(chunk) * self.stop.is_set()
                        yield chunk
                    else:
                        return
        except OSError as error:
            raise FileError(self.account.name, error.strerror or str(error)) from None


@lru_cache(MANY)  # the heads of all the files of an archive could fill the memory
def _head_of_file(source: Input) -> bytes:
    position = source.account.position
    head = _peek(source.chunks())[0][:_HEAD]
    source.account.position = position
    return head


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < _HEAD and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, chunks


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _within(folder: Path) -> list[Path]:
    """The only link to a folder that is followed is Zeek's `current`, which leads to an archive's latest hour."""
    paths = list(folder.rglob("*"))
    links = [path for path in paths if path.name == "current" and path.is_symlink() and path.is_dir()]
    return sorted([*paths, *(path for link in links for path in link.glob("*.log"))])


def find_inputs(locations: Iterable[Location], stop: Event) -> list[Input]:
    """Folders are searched to any depth, hidden files aside. A file that is named twice is read once."""
    inputs: dict[Path, Input] = {}
    for location in locations:
        folder = Path(location)
        if location == STANDARD_INPUT or not folder.is_dir():
            inputs[folder.resolve()] = Input(location, stop)
            continue
        files = [path for path in _within(folder) if path.is_file() and not _is_hidden(path.relative_to(folder))]
        if not files:
            raise FileError(location, "the folder is empty")
        for path in files:
            inputs.setdefault(path.resolve(), Input(path, stop, in_folder=True))
    return list(inputs.values())
