"""Who does the fits of a study: this process, unless a cluster has been put in its place."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from redshank.schema.errors import RedshankError

Shared = TypeVar("Shared")
Outcome = TypeVar("Outcome")


class ClusterError(RedshankError):
    """The cluster failed, and not the job that it was given."""


class Workers:
    width = 1  # how many jobs are worth having under way

    def start(self, job: Callable[[Shared], Outcome], shared: Shared) -> Callable[[], Outcome]:
        """Gives a function that waits for `job(shared)`. The job is pure, and `shared` serves many jobs in a row."""
        return partial(job, shared)


WORKERS = ContextVar("workers", default=Workers())  # noqa: B039  # it has no state
