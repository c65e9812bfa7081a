"""An open store: its transactions, and one kind of error for all that can go wrong in them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from redshank.schema.errors import FileError
from redshank.schema.settings import StoreSettings
from redshank.store.tables import state

_BEGIN_READING = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"}
_BEGIN_WRITING = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT pg_advisory_xact_lock(hashtext('redshank ' || current_schema()))",
}


class StoreError(FileError):
    """The store could not be opened, read or written. What it held before is unharmed."""


class Store:
    """May be shared by threads. Inside `writing`, further transactions of the same thread join that one."""

    def __init__(self, name: str, engine: sa.Engine, folder: Path, settings: StoreSettings) -> None:
        self.name = name  # fit to print: it holds no password
        self.engine, self.folder, self.settings = engine, folder, settings
        self._thread = threading.local()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    def prepare_for_another_user(self) -> None:
        """It connects again as that user, who cannot read this one's `~/.pgpass`, so the login is kept."""
        if self.engine.dialect.name == "postgresql":
            with self.reading() as connection:
                driver: Any = connection.connection.driver_connection
                login = {"user": driver.info.user, "password": driver.info.password}
            sa.event.listen(self.engine, "do_connect", lambda _, __, ___, parameters: parameters.update(login))
        self.close()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Sees the store as it was at one moment, and waits for no writer."""
        if joined := getattr(self._thread, "writer", None):
            yield joined
            return
        with self._transaction(_BEGIN_READING) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All or nothing. Writers take turns, so what one has read stays true, and changes are numbered in order."""
        if joined := getattr(self._thread, "writer", None):
            yield joined
            return
        with self._transaction(_BEGIN_WRITING) as connection:
            self._thread.writer = connection
            try:
                yield connection
            finally:
                self._thread.writer = None

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Turns a failure of the disk or the database into a `StoreError`. A broken constraint is the caller's."""
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
            cause = str(getattr(error, "strerror", None) or getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(self.name, cause) from None

    @contextmanager
    def _transaction(self, beginnings: dict[str, str]) -> Iterator[sa.Connection]:
        with self.guarding(), self.engine.begin() as connection:
            connection.exec_driver_sql(beginnings[connection.dialect.name])
            yield connection


def next_change(connection: sa.Connection, count: int = 1) -> int:
    """The first of `count` numbers for the `change` column of altered incidents, by which live pages notice them."""
    update = state.update().values(change=state.c.change + count).returning(state.c.change)
    return int(connection.execute(update).scalar_one()) - count + 1
