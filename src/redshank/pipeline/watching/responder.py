"""Acts on what one origin puts in the store. Each job has a thread, so that nothing waits for it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from redshank.pipeline.watching.case import Look
from redshank.pipeline.watching.troubles import Troubles
from redshank.respond.blocking.blocker import Blocker
from redshank.respond.blocking.firewall import Firewall
from redshank.respond.blocking.machine import vital_networks
from redshank.respond.blocking.sight import Sight
from redshank.respond.notifying.courier import Courier
from redshank.respond.notifying.outputs import Output
from redshank.schema.findings import Incident
from redshank.schema.settings import Settings
from redshank.store import Store, outbox

_POLL_SECONDS = 0.5  # all comes through the store, as verdicts and undos are given in other processes
_PARTING_SECONDS = 10


class Responder:
    """Make it before giving up root: it reads the secrets and starts the firewall's helper."""

    def __init__(self, settings: Settings, origin: str) -> None:
        self._settings, self._origin = settings, origin
        self._outputs = [Output(each) for each in settings.output]
        self._couriers: list[Courier] = []
        self.troubles = Troubles()  # apart from the watch's own, as what waits here is safe in the store
        self._blocker: Blocker | None = None
        if settings.blocking.mode != "off":
            vital_networks()  # better to fail now than at the first attack
        self._firewall = Firewall(settings.blocking, origin) if settings.blocking.mode == "on" else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._firewall:
            self._firewall.close()

    @contextmanager
    def running(self, store: Store) -> Iterator[None]:
        """Enter it before anything is published. On leaving, outputs get a few seconds for what is still waiting."""
        (outbox.open_outbox if self._outputs else outbox.close_outbox)(store, self._origin)
        self._couriers = [Courier(store, self._origin, each) for each in self._outputs]
        senders = [_Job(f"send to {each.name}", each.deliver, self.troubles) for each in self._couriers]
        others = [_Job("queue messages", lambda _: self._queue(store, senders), self.troubles)] if senders else []
        if self._settings.blocking.mode != "off":
            self._blocker = blocker = Blocker(store, self._origin, self._settings, self._firewall)
            others.append(_Job("block", lambda _: blocker.work(), self.troubles))
        try:
            yield
        finally:
            deadline = time.monotonic() + _PARTING_SECONDS
            for jobs in (others, senders):
                for job in jobs:
                    job.wake(is_last=True)
                for job in jobs:
                    job.thread.join(max(deadline - time.monotonic(), 0))

    def notice(self, look: Look) -> None:
        if self._blocker:
            evidence = {each.incident.id: each.evidence for each in look.stories}
            self._blocker.sight = Sight(look.engine.site.relays, look.flows, evidence)

    def outputs(self) -> list[dict[str, Any]]:
        return [each.health() for each in self._couriers]

    def blocking(self) -> dict[str, Any]:
        return {"mode": self._settings.blocking.mode, "blocked": len(self._blocker.held) if self._blocker else 0}

    def _queue(self, store: Store, senders: list["_Job"]) -> None:
        while outbox.queue_news(store, self._origin, self._outputs_for):
            for job in senders:
                job.wake()

    def _outputs_for(self, incident: Incident) -> list[str]:
        return [each.name for each in self._outputs if each.wants(incident)]


class _Job:
    """Does its work over and over, telling it when it is the last time."""

    def __init__(self, task: str, work: Callable[[bool], None], troubles: Troubles) -> None:
        self._task, self._work, self._troubles = task, work, troubles
        self._bell, self._is_ending = threading.Event(), False
        self.thread = threading.Thread(target=self._run, name=task, daemon=True)
        self.thread.start()

    def wake(self, is_last: bool = False) -> None:
        self._is_ending |= is_last
        self._bell.set()

    def _run(self) -> None:
        while not self._is_ending:
            self._attempt(is_last=False)
            self._bell.wait(_POLL_SECONDS)
            self._bell.clear()
        self._attempt(is_last=True)

    def _attempt(self, is_last: bool) -> None:
        with self._troubles.guarding(self._task):
            self._work(is_last)
