"""What is wrong at present. Each trouble is logged when it begins and when it ends, however often it is met."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from redshank.schema.errors import RedshankError
from redshank.schema.wording import printable

_log = logging.getLogger(__name__)


class Troubles:
    def __init__(self) -> None:
        self._present: dict[str, str] = {}
        self.errors = 0

    def __iter__(self) -> Iterator[str]:
        return iter([f"cannot {task}: {cause}" for task, cause in self._present.copy().items()])

    def __len__(self) -> int:
        return len(self._present)

    def forget(self, task: str) -> None:
        self._present.pop(task, None)

    def __contains__(self, task: object) -> bool:
        return task in self._present

    @contextmanager
    def guarding(self, task: str) -> Iterator[None]:
        """A failure of the block is reported and goes no further. The caller tries again later."""
        try:
            yield
        except RedshankError as error:
            self.report(task, str(error))
        except OSError as error:
            self.report(task, error.strerror or str(error))
        except Exception as error:
            self.report(task, f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
        else:
            self.report(task, "")

    def report(self, task: str, cause: str) -> None:
        """No cause means that all is well."""
        if cause:
            self.errors += 1
            if task not in self._present:
                _log.warning("Warning: cannot %s, and will keep trying: %s", task, printable(cause))
            self._present[task] = printable(cause)
        elif self._present.pop(task, None):
            _log.info("Can %s again", task)
