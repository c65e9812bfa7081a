"""Acts on what one origin puts in the store. Each job has a thread, so that nothing waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from redshank.respond.blocking.blocker import Blocker
from redshank.respond.blocking.firewall import Firewall
from redshank.respond.blocking.machine import vital_networks
from redshank.respond.blocking.sight import Sight
from redshank.respond.notifying.courier import Courier
from redshank.respond.notifying.outputs import Output
from redshank.schema.errors import RedshankError
from redshank.schema.findings import Incident
from redshank.schema.settings import Settings
from redshank.schema.wording import printable
from redshank.store import Store, outbox

_log = logging.getLogger(__name__)
_POLL_SECONDS = 1  # verdicts and undos come through the store, from other processes
_PARTING_SECONDS = 10


class Responder:
    """Make it before giving up root: it reads the secrets and starts the firewall's helper."""

    def __init__(self, settings: Settings, origin: str) -> None:
        self._settings, self._origin = settings, origin
        self._outputs = [Output(each) for each in settings.output]
        self._couriers: list[Courier] = []
        self._jobs: list[_Job] = []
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
        senders = [_Job(f"output {each.name}", each.deliver) for each in self._couriers]
        others = [_Job("outbox", lambda _: self._queue(store, senders))] if senders else []
        if self._settings.blocking.mode != "off":
            self._blocker = blocker = Blocker(store, self._origin, self._settings, self._firewall)
            others.append(_Job("blocking", lambda _: blocker.work()))
        self._jobs = [*others, *senders]
        try:
            yield
        finally:
            deadline = time.monotonic() + _PARTING_SECONDS
            for jobs in (others, senders):
                for job in jobs:
                    job.wake(is_last=True)
                for job in jobs:
                    job.thread.join(max(deadline - time.monotonic(), 0))

    def notice(self, sight: Sight) -> None:
        """Call it just before publishing the incidents that were found in this traffic, and `wake` just after."""
        if self._blocker:
            self._blocker.sight = sight

    def wake(self) -> None:
        for job in self._jobs:
            job.wake()

    def troubles(self) -> list[str]:
        return [f"{job.name}: {job.trouble}" for job in self._jobs if job.trouble]

    def health(self) -> dict[str, Any]:
        blocking = self._blocker.health() if self._blocker else {"mode": "off", "blocked": 0}
        return {"outputs": [each.health() for each in self._couriers], "blocking": blocking}

    def _queue(self, store: Store, senders: list["_Job"]) -> None:
        while outbox.queue_news(store, self._origin, self._outputs_for):
            for job in senders:
                job.wake()

    def _outputs_for(self, incident: Incident) -> list[str]:
        return [each.name for each in self._outputs if each.wants(incident)]


class _Job:
    """Does its work over and over, telling it when it is the last time, and says when it fails and when it recovers."""

    def __init__(self, name: str, work: Callable[[bool], None]) -> None:
        self.name, self.trouble, self._work = name, "", work
        self._bell, self._is_ending = threading.Event(), False
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)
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
        try:
            self._work(is_last)
            trouble = ""
        except RedshankError as error:
            trouble = printable(str(error))
        except Exception as error:  # the job must outlive a bug; the text is left out, as it could quote a secret
            trouble = f"unexpected {type(error).__name__}"
        if trouble != self.trouble:
            _log.warning("%s: %s", self.name, trouble or "working again")
        self.trouble = trouble
