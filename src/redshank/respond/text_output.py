"""Text results go to a file or to standard output."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from redshank.schema.errors import FileError
from redshank.schema.files import replacing

_STANDARD_OUTPUT = 1


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    if path is not None and path != Path("-"):
        with replacing(path) as stream, io.TextIOWrapper(stream, encoding="utf-8") as text:
            yield text
        return
    try:
        with open(_STANDARD_OUTPUT, "w", errors="backslashreplace", closefd=False) as text:
            yield text
    except BrokenPipeError:
        pass  # the reader, such as `head`, has all that it wants
    except OSError as error:
        raise FileError("standard output", error.strerror or str(error)) from None
