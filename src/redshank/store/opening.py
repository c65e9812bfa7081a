"""From a folder or a URL to a store that is up to date."""

import os
import sqlite3
from pathlib import Path

import sqlalchemy as sa

from redshank.schema.errors import UsageError
from redshank.schema.settings import StoreSettings
from redshank.store.database import Store, StoreError
from redshank.store.private import inner_file, locked, private_folder
from redshank.store.tables import state

STORE_VERSION = 1  # the last migration
DATABASE = "redshank.db"
_WAIT_SECONDS = 30  # for another writer
_CONNECT_SECONDS = 5
_NO_STORE = "there is no store here; `redshank analyze --store` or `redshank watch --store` makes one"
_URL_FORM = (
    "a store is a folder, or a URL such as postgresql://user:password@host/database (write @ in a password as %40)"
)


def open_store(location: str | os.PathLike[str], settings: StoreSettings | None = None, create: bool = True) -> Store:
    """A folder, for SQLite, or a PostgreSQL URL. An older store is brought up to date."""
    text, settings = os.fspath(location), settings or StoreSettings()
    is_url = ":/" in text  # a `Path` turns two slashes into one
    store = _on_postgresql(text, settings) if is_url else _on_sqlite(text, settings)
    try:
        with store.guarding():
            (_open_database if is_url else _open_folder)(store, create)
    except StoreError:
        store.close()
        raise
    return store


def _on_sqlite(text: str, settings: StoreSettings) -> Store:
    if not text:
        raise UsageError(_URL_FORM)
    folder = Path(text).expanduser().absolute()
    url = sa.URL.create("sqlite", database=str(folder / DATABASE))
    engine = sa.create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None}
    )
    sa.event.listen(engine, "connect", _set_up_sqlite)
    return Store(text, engine, folder, settings)


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum = FULL")  # what retention deletes goes back to the disk
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "journal_size_limit = 16000000", "cache_size = -32000"):
        connection.execute(f"PRAGMA {pragma}")


def _on_postgresql(text: str, settings: StoreSettings) -> Store:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(_URL_FORM) from None
    if url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise UsageError(_URL_FORM)
    name = sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
    waits = {"connect_timeout": str(_CONNECT_SECONDS), "tcp_user_timeout": str(1000 * _WAIT_SECONDS)}
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg", query=waits | dict(url.query)),
        hide_parameters=True,
        pool_pre_ping=True,
        connect_args={"prepare_threshold": None},  # a plan made for one filter's values is slow for another's
    )
    homes = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "redshank")
    return Store(name, engine, Path(settings.folder or homes).expanduser().absolute(), settings)


def _open_folder(store: Store, create: bool) -> None:
    folder = store.folder
    if not (create or (folder / DATABASE).exists()):
        raise StoreError(store.name, _NO_STORE)
    if folder.exists() and not folder.is_dir():
        raise StoreError(store.name, "this is a file, and a store is a folder")
    with locked(private_folder(folder)):
        if not (folder / DATABASE).exists():
            if any(path.name != "lost+found" for path in folder.iterdir()):
                raise StoreError(store.name, "this folder holds other files and is no store; name a new or empty one")
            folder.chmod(0o700)
            inner_file(folder / DATABASE)  # SQLite gives its WAL files the same mode and owner
        _bring_up_to_date(store, create=True)


def _open_database(store: Store, create: bool) -> None:
    _bring_up_to_date(store, create)
    with store.reading() as connection:
        store.folder /= connection.execute(sa.select(state.c.id)).scalar_one()


def _bring_up_to_date(store: Store, create: bool) -> None:
    with store.reading() as connection:
        version = _version(store, connection)
    if not (version or create):
        raise StoreError(store.name, _NO_STORE)
    if version < STORE_VERSION:
        from redshank.store.migrations import migrate

        with store.writing() as connection:
            migrate(connection)


def _version(store: Store, connection: sa.Connection) -> int:
    """Read without Alembic, which is slow to import."""
    names = sa.inspect(connection).get_table_names()
    if "redshank_version" not in names:
        if names:
            raise StoreError(store.name, "this database holds other tables and is no store; name an empty one")
        return 0
    version = int(connection.exec_driver_sql("SELECT version_num FROM redshank_version").scalar_one())
    if version > STORE_VERSION:
        cause = f"this store has version {version}, and this Redshank reads up to {STORE_VERSION}; upgrade Redshank"
        raise StoreError(store.name, cause)
    return version
