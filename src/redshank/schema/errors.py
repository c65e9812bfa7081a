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


class MissingExtraError(RedshankError):
    """An optional dependency is not installed."""

    def __init__(self, need: str, extra: str) -> None:
        super().__init__(need, extra)

    def __str__(self) -> str:
        need, extra = self.args
        return f"{need}; in Redshank's folder, run: pip install '.[{extra}]'"


class UsageError(RedshankError, ValueError):
    """An argument makes no sense."""


class DataError(RedshankError, ValueError):
    """A table cannot be learned from or scored."""
