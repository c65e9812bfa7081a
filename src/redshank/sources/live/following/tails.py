"""Reads on in the content of one file, from wherever that content now is."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from redshank.sources.live.following.files import Copy, identity_of, unpacked
from redshank.sources.live.logs import HEAD

STEP = 1 << 23
_OPEN_SECONDS, _OPEN_UNSEEN_SECONDS = 7200, 60  # after its last write; the second for a file that has left the folder


class Tail:
    """A file in use is kept open, so that lines written just before it is moved away or deleted are still read."""

    def __init__(self, identity: str, offset: int = 0, spent: int = 0) -> None:
        self.identity, self.offset = identity, offset
        self.spent = spent  # the size of a compressed copy that holds no more
        self.copies: list[Copy] = []
        self.faults: list[str] = []  # of the compressed copy that was last read
        self._held: tuple[BinaryIO, int] | None = None  # and where its content starts
        self._stream: Iterator[bytes] = iter(())

    @property
    def is_open(self) -> bool:
        return self._held is not None

    def read(self) -> bytes:
        """Fewer than `STEP` bytes means that there are no more for now."""
        chunk = b""
        with suppress(OSError):  # the next scan finds where it went, or says what is wrong
            chunk = next(self._stream, b"") or self._read_held() or self._read_plain() or self._read_compressed()
            if len(chunk) < STEP and self._held and _age(os.fstat(self._held[0].fileno()).st_mtime) > self._patience():
                self._let_go()
        self.offset += len(chunk)
        return chunk

    def close(self) -> None:
        self._let_go()
        self._stream = iter(())

    def _let_go(self) -> None:
        if self._held:
            self._held[0].close()
        self._held = None

    def _patience(self) -> float:
        return _OPEN_SECONDS if self.copies else _OPEN_UNSEEN_SECONDS

    def _read_held(self) -> bytes:
        """It is checked after the read, as it may be truncated and written again at any moment."""
        if not self._held:
            return b""
        descriptor, start = self._held[0].fileno(), self._held[1]
        chunk = os.pread(
            descriptor, max(0, min(STEP, os.fstat(descriptor).st_size - start - self.offset)), start + self.offset
        )
        if identity_of(os.pread(descriptor, HEAD, start)) == self.identity:
            return chunk
        self.close()
        return b""

    def _read_plain(self) -> bytes:
        for copy in self.copies:
            if copy.start is None:
                continue
            if copy.size - copy.start > self.offset or not (self._held or _age(copy.modified) > _OPEN_SECONDS):
                file = copy.path.open("rb", buffering=0)
                self.close()
                self._held = file, copy.start
                if chunk := self._read_held():
                    return chunk
        return b""

    def _read_compressed(self) -> bytes:
        packed = [copy for copy in self.copies if copy.start is None]
        if not packed or len(packed) < len(self.copies) or not packed[-1].is_settled or packed[-1].size == self.spent:
            return b""
        self._stream = self._unpack(packed[-1])
        return next(self._stream, b"")

    def _unpack(self, copy: Copy) -> Iterator[bytes]:
        data, unwanted, head, last, self.faults = bytearray(), self.offset, b"", b"\n", []
        with copy.path.open("rb") as file:
            for chunk in filter(None, unpacked(file, self.faults)):
                head, last = head + chunk[: HEAD - len(head)], chunk[-1:]
                data += chunk[max(0, unwanted) :]
                unwanted -= len(chunk)
                if len(data) > STEP:
                    if identity_of(head) != self.identity:
                        return
                    yield bytes(data[:STEP])
                    del data[:STEP]
        if identity_of(head) == self.identity:
            self.spent = copy.size
            yield bytes(data) + b"\n" * (last != b"\n" and unwanted <= 0 and not self.faults)


def _age(modified: float) -> float:
    return time.time() - modified
