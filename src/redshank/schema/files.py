"""Writing a result file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from redshank.schema.errors import FileError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has succeeded."""
    try:
        # A device or a pipe cannot be replaced, and /dev/stdout may lead to a file that the shell appends to.
        if (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd")):
            with path.open("ab") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
