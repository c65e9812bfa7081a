"""Keeps a running process on the current version. Fetching and checking happen on a thread of their own."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread
from typing import NamedTuple

from redshank.detect.model import PublishedAnomalies, PublishedAttacks
from redshank.detect.model_edition import Edition
from redshank.detect.registry import Factory
from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.models.catalogue import Version, open_edition
from redshank.pipeline.cluster.models.shelf import Shelf
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.errors import FileError, RedshankError
from redshank.store import Store
from redshank.store.checkpoints import find_checkpoint, saving_checkpoint

_log = logging.getLogger(__name__)
_POLL_SECONDS = 2
_FOLLOW, _KEEP = "change to the current model", "keep a copy of the model"


class _Choice(NamedTuple):
    number: int | None = None
    edition: Edition | None = None


class Subscription:
    """A `ModelSlot`. Only `swap` changes what is in it."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._ready = _Choice()
        self._refused: tuple[str, str] = ("", "")  # a file, and why
        self.troubles = Troubles()  # apart from the outputs', which a watch waits for at its end
        self.number: int | None = None
        self.edition: Edition | None = None

    def detectors(self, only: Sequence[str]) -> list[Factory]:
        kinds = (each for each in (PublishedAttacks, PublishedAnomalies) if not only or {"model", each.name} & {*only})
        return [partial(kind, model=self) for kind in kinds]

    def swap(self) -> bool:
        """Between batches, on the engine's thread. Says whether the model has changed."""
        if (ready := self._ready) == (self.number, self.edition):
            return False
        self.number, self.edition = ready
        _log.info("%s", f"Using version {ready.number} of the model" if ready.edition else "Using no model")
        return True

    @contextmanager
    def following(self, store: Store | None, origin: str) -> Iterator[None]:
        """The first answer is waited for. If it is no use, the store has a copy of the model that last was."""
        shelf, stop, copy = Shelf(self._access), Event(), _Copy(store, origin)

        def follow() -> None:
            with shelf:
                while not stop.wait(_POLL_SECONDS):
                    self._poll(shelf, copy)

        with self.troubles.guarding(_KEEP):
            self._ready = copy.restore()
        self.troubles.forget(_KEEP)
        self._poll(shelf, copy)
        self.swap()
        Thread(target=follow, name="models", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _poll(self, shelf: Shelf, copy: "_Copy") -> None:
        with self.troubles.guarding(_FOLLOW):
            version, ready = shelf.catalogue().current, self._ready
            wanted = (version.number, version.sha256) if version else (None, None)
            if wanted != (ready.number, ready.edition and ready.edition.mark):
                content = self._take(shelf, version)
                with self.troubles.guarding(_KEEP):
                    copy.save(self._ready.number, content)

    def _take(self, shelf: Shelf, version: Version | None) -> bytes:
        if version is None:
            self._ready = _Choice()
            return b""
        if self._refused[0] != version.file:
            try:
                content = shelf.fetch(version)
                self._ready = _Choice(version.number, open_edition(content, f"version {version.number}"))
                return content
            except FileError as error:
                self._refused = version.file, str(error)
        raise RedshankError(self._refused[1])


class _Copy:
    """A line with the version's number, and then its file."""

    def __init__(self, store: Store | None, origin: str) -> None:
        self._store, self._name = store, f"{origin}\nmodel"

    def save(self, number: int | None, content: bytes) -> None:
        if self._store:
            with saving_checkpoint(self._store, self._name) as stream:
                stream.write(f"{number}\n".encode() + content)

    def restore(self) -> _Choice:
        path = find_checkpoint(self._store, self._name) if self._store else None
        number, _, content = (path.read_bytes() if path else b"").partition(b"\n")
        return _Choice(int(number), open_edition(content, str(path))) if content else _Choice()
