"""Failures that the user can mend. The command line prints each as one line."""


class RedshankError(Exception):
    """Something could not be done; the message names the cause."""


class FileError(RedshankError):
    """A file could not be read or written."""

    def __init__(self, name: object, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self._parts = str(name), cause

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can come back from a worker."""
        return type(self), self._parts


class UsageError(RedshankError, ValueError):
    """An argument makes no sense."""


class DataError(RedshankError, ValueError):
    """A table cannot be learned from or scored."""
