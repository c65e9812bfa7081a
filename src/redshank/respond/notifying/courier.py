"""Empties one output's part of the outbox, within its rate limit, and backs off while the output fails."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from redshank.respond.notifying.channel import DeliveryError
from redshank.respond.notifying.outputs import Output
from redshank.store import Store, outbox
from redshank.store.outbox import Letter

_AT_ONCE = 1000
_LONGEST_PAUSE = 120  # seconds
_LONGEST_MEMORY = 7 * 24  # hours


class Courier:
    def __init__(self, store: Store, origin: str, output: Output) -> None:
        self.name = output.name
        self._store, self._output, self._box = store, output, (store, origin, output.name)
        self._unrecorded: tuple[Sequence[Letter], datetime] | None = None
        self._waiting = self._sent = self._failures = 0
        self._error, self._retry_at = "", 0.0

    def health(self) -> dict[str, Any]:
        return {"name": self.name, "waiting": self._waiting, "sent": self._sent, "error": self._error}

    def deliver(self, is_last_chance: bool = False) -> None:
        """Raises for as long as the output is failing. The last chance waits for neither a pause nor the rate limit."""
        self._record()
        try:
            while self._count() and (messages := self._due(is_last_chance)):
                for letters in messages:
                    self._send(letters)
        except DeliveryError as error:
            self._failures += 1
            self._error, self._retry_at = str(error), time.monotonic() + pause_after(self._failures)
        if self._error:
            raise DeliveryError(self._error)

    def _count(self) -> int:
        self._waiting = outbox.count_waiting(*self._box)
        return self._waiting

    def _due(self, is_last_chance: bool) -> list[list[Letter]]:
        """The last message that the limit allows is a digest of all the rest."""
        room = max(self._room() if time.monotonic() >= self._retry_at else 0, is_last_chance)
        letters = outbox.waiting(*self._box, _AT_ONCE) if room else []
        if not self._output.is_rate_limited or len(letters) > 2 * room:  # in a storm, keep the room for what follows
            room = 1
        return [each for each in (*([one] for one in letters[: max(room - 1, 0)]), letters[room - 1 :]) if each]

    def _room(self) -> int:
        """A token bucket, filled from the store so that restarts do not refill it."""
        limits, now = self._output.settings, datetime.now(UTC)
        if not self._output.is_rate_limited:
            return 1
        last = now - timedelta(hours=min(1 + limits.burst / limits.per_hour, _LONGEST_MEMORY))
        tokens = float(limits.burst)
        for sent in (*(each for each in outbox.sending_times(*self._box, last) if each < now), now):
            tokens = min(limits.burst, tokens + (sent - last) / timedelta(hours=1) * limits.per_hour) - 1
            last = sent
        return max(int(tokens + 1), 0)

    def _send(self, letters: Sequence[Letter]) -> None:
        try:
            self._output.send([each.incident for each in letters])
        except DeliveryError:
            outbox.mark_failed(self._store, letters)
            raise
        self._sent += len(letters)
        self._failures, self._error, self._retry_at = 0, "", 0.0
        self._unrecorded = letters, datetime.now(UTC)
        self._record()

    def _record(self) -> None:
        """While the store cannot note that a message went, as on a full disk, it must not go again."""
        if self._unrecorded:
            outbox.mark_sent(self._store, *self._unrecorded)
            self._unrecorded = None


def pause_after(failures: int) -> float:
    return float(min(2 ** min(failures, 10), _LONGEST_PAUSE))
