"""Appends a line for each incident. The file is opened each time, so that it can be rotated."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from redshank.respond.formats import LINE_FORMATS
from redshank.respond.notifying.channel import DeliveryError
from redshank.schema.findings import Incident
from redshank.schema.policy import format_of
from redshank.schema.settings import OutputSettings

_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK


class FileChannel:
    def __init__(self, settings: OutputSettings) -> None:
        self._path = Path(settings.file).expanduser().absolute()
        self._line = LINE_FORMATS[format_of(settings)]

    def send(self, incidents: Sequence[Incident]) -> None:
        data = "".join(f"{self._line(each)}\n" for each in incidents).encode()
        with open(os.open(self._path, _APPENDING, 0o600), "wb", buffering=0) as stream:
            before = os.fstat(stream.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise DeliveryError(f"{self._path} is not a regular file")
            try:
                while data:
                    data = data[stream.write(data) :]
                os.fsync(stream.fileno())
            except OSError:
                stream.truncate(before.st_size)  # a full disk must not leave half a line
                raise
