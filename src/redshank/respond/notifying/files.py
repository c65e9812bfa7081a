"""Appends a line for each incident. The file is opened at once, which may need root, and again after a rotation."""

import io
import os
import stat
import weakref
from collections.abc import Sequence
from pathlib import Path

from redshank.respond.formats import LINE_FORMATS
from redshank.schema.findings import Incident
from redshank.schema.policy import format_of
from redshank.schema.settings import OutputSettings

_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK | os.O_NOFOLLOW


class FileChannel:
    def __init__(self, settings: OutputSettings) -> None:
        self._path = Path(settings.file).absolute()
        self._line = LINE_FORMATS[format_of(settings)]
        self._open()

    def send(self, incidents: Sequence[Incident]) -> None:
        if self._is_rotated():
            close_old = self._close
            self._open()
            close_old()
        data, size = "".join(f"{self._line(each)}\n" for each in incidents).encode(), self._stream.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._stream.write(data) :]
            os.fsync(self._stream.fileno())
        except OSError:
            self._stream.truncate(size)  # a full disk must not leave half a line
            raise

    def _open(self) -> None:
        stream = io.FileIO(os.open(self._path, _APPENDING, 0o600), "w")
        if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            stream.close()
            raise OSError("not a regular file")
        self._stream, self._close = stream, weakref.finalize(self, stream.close)

    def _is_rotated(self) -> bool:
        try:
            return not os.path.samestat(self._path.stat(), os.fstat(self._stream.fileno()))
        except FileNotFoundError:
            return True
