"""Everything that waits on files, on one thread: flows, then the checkpoint that counts them as read.

Looks pass through here on their way to the publisher, so that a restart finds the grounds for all that is published.
"""

from dataclasses import replace
from datetime import UTC, datetime
from threading import Lock, Thread

from redshank.pipeline.watching.backlog import Backlog, rows_in
from redshank.pipeline.watching.case import Look
from redshank.pipeline.watching.pace import Pace
from redshank.pipeline.watching.publisher import Publisher
from redshank.pipeline.watching.saving.checkpoints import Checkpoints, Snapshot
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.tables import Batch
from redshank.store import StoreError
from redshank.store.flows.writing import FlowWriter

_FLOWS, _CHECKPOINT = "store flows", "save a checkpoint"
_RETRY_SECONDS = 2


class Filer:
    def __init__(self, flows: FlowWriter, checkpoints: Checkpoints, publisher: Publisher, troubles: Troubles) -> None:
        self.flows, self._checkpoints, self.publisher, self._troubles = flows, checkpoints, publisher, troubles
        self._backlog: Backlog[Batch] = Backlog()
        self._lock, self._retry, self._is_ending = Lock(), Pace(_RETRY_SECONDS, share=0.2), False
        self._look: Look | None = None
        self._offered: Snapshot | None = None
        self._unsaved: Snapshot | None = None
        self.saved_at: datetime | None = None
        self.thread = Thread(target=self._work, name="filer", daemon=True)

    def add(self, batch: Batch) -> None:
        self._backlog.put(batch, rows_in(batch))

    def offer(self, look: Look | None, snapshot: Snapshot | None) -> None:
        with self._lock:
            self._look, self._offered = look or self._look, _joined(self._offered, snapshot)
        self.add({})

    def end(self) -> None:
        """The thread ends once all is on the disk."""
        self._is_ending = True
        self.add({})

    def _work(self) -> None:
        while True:
            is_last = self._is_ending
            with self._lock:
                look, self._look = self._look, None
                self._unsaved, self._offered = _joined(self._unsaved, self._offered), None
            for _ in range(len(self._backlog)):  # all the rows from before that snapshot
                self._hold(self._backlog.take(0))
            if self._retry.is_due or not (_FLOWS in self._troubles or _CHECKPOINT in self._troubles):
                self._save(is_last)
            if look:
                self.publisher.offer(look)
            if is_last:
                self.publisher.end()
                if not (self._unsaved or _FLOWS in self._troubles):
                    return
            self._hold(self._backlog.take(0 if self._is_ending and not is_last else _RETRY_SECONDS / 2))

    def _hold(self, batch: Batch | None) -> None:
        if batch:
            try:
                self.flows.add(batch)
            except StoreError as error:
                self._troubles.report(_FLOWS, str(error))

    def _save(self, is_last: bool) -> None:
        if not (self._unsaved or is_last or _FLOWS in self._troubles):
            return
        with self._retry.doing():
            with self._troubles.guarding(_FLOWS):
                self.flows.close() if is_last else self.flows.flush()
            if self._unsaved and _FLOWS not in self._troubles:
                with self._troubles.guarding(_CHECKPOINT):
                    self._checkpoints.save(self._unsaved)
                    self._unsaved, self.saved_at = None, datetime.now(UTC)


def _joined(earlier: Snapshot | None, later: Snapshot | None) -> Snapshot | None:
    """A snapshot has no case if that is as in the one before."""
    return replace(later, case=later.case or earlier.case) if earlier and later else later or earlier
