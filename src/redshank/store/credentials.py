"""Sessions, one-time links and API tokens: random secrets that expire, and of which only a digest is kept."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import sqlalchemy as sa

from redshank.store import accounts
from redshank.store.accounts import AccountError, User
from redshank.store.database import Store, StoreError
from redshank.store.tables import sessions, tokens, users

SESSION_LIFE = timedelta(hours=12)
LINK_LIFE = timedelta(minutes=30)
_USE_NOTED_EVERY = timedelta(hours=1)  # so that reading through the API seldom waits for a writer
_IS_LINK, _IS_API = tokens.c.purpose == "link", tokens.c.purpose == "api"


@dataclass(frozen=True)
class Link:
    name: str | None  # whose password it sets; without one, it creates an analyst


@dataclass(frozen=True)
class Token:
    name: str
    role: str
    created_at: datetime
    expires_at: datetime
    used_at: datetime | None


def log_in(store: Store, name: str, password: str) -> str | None:
    """The secret of a new session, if the name and the password are right."""
    if not (proven := accounts.proven_hash(store, name, password)):
        return None
    with store.writing() as connection:
        unchanged = connection.scalar(sa.select(users.c.name).where(users.c.password_hash == proven))
        return start_session(store, unchanged) if unchanged else None


def start_session(store: Store, name: str) -> str:
    secret, now = secrets.token_urlsafe(), datetime.now(UTC)
    with store.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
        row = {"user_id": accounts.user_number(connection, name), "created_at": now, "expires_at": now + SESSION_LIFE}
        connection.execute(sessions.insert().values(digest=_digest(secret), **row))
    return secret


def session_user(store: Store, secret: str) -> User | None:
    with store.reading() as connection:
        query = sa.select(*users.c["name", "role"]).join(sessions).where(_opens(sessions, secret))
        row = connection.execute(query).first()
    return User(*row) if row else None


def end_session(store: Store, secret: str) -> None:
    with store.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest == _digest(secret)))


def create_link(store: Store, name: str | None = None) -> str:
    """It takes the place of the last one for that name."""
    with store.writing() as connection:
        number = None if name is None else accounts.user_number(connection, name)
        connection.execute(tokens.delete().where(_IS_LINK, tokens.c.user_id == number))
        return _issue(connection, LINK_LIFE, purpose="link", user_id=number)


def find_link(store: Store, secret: str) -> Link | None:
    with store.reading() as connection:
        query = sa.select(users.c.name).select_from(tokens.outerjoin(users)).where(_IS_LINK, _opens(tokens, secret))
        row = connection.execute(query).first()
    return Link(*row) if row else None


def spend_link(store: Store, secret: str, name: str, password: str) -> str | None:
    """The secret of a new session, if the link is good. A name or a password that is refused leaves it good."""
    with store.writing():
        if not (link := find_link(store, secret)):
            return None
        if link.name:  # either call deletes the link
            accounts.set_password(store, link.name, password)
        else:
            accounts.add_user(store, name, "analyst", password)
        return start_session(store, link.name or name)


def create_token(store: Store, name: str, role: str, life: timedelta) -> str:
    name = accounts.checked_name(name)
    with store.writing() as connection:
        if connection.scalar(sa.select(tokens.c.id).where(_IS_API, tokens.c.name == name)):
            raise AccountError(f"there is already a token named {name}; revoke it first")
        return _issue(connection, life, purpose="api", name=name, role=role)


def list_tokens(store: Store) -> list[Token]:
    query = sa.select(*tokens.c["name", "role", "created_at", "expires_at", "used_at"]).where(_IS_API)
    with store.reading() as connection:
        return [Token(*row) for row in connection.execute(query.order_by(tokens.c.name))]


def revoke_token(store: Store, name: str) -> None:
    with store.writing() as connection:
        if not connection.execute(tokens.delete().where(_IS_API, tokens.c.name == accounts.folded(name))).rowcount:
            raise AccountError(f"there is no token named {name}")


def token_user(store: Store, secret: str) -> User | None:
    """Named `token:NAME`, as no person can be."""
    with store.reading() as connection:
        row = connection.execute(tokens.select().where(_IS_API, _opens(tokens, secret))).first()
    if not row:
        return None
    now = datetime.now(UTC)
    if not row.used_at or now - row.used_at > _USE_NOTED_EVERY:
        with suppress(StoreError), store.writing() as connection:  # a full disk must not stop readers
            connection.execute(tokens.update().where(tokens.c.id == row.id).values(used_at=now))
    return User(f"token:{row.name}", row.role)


def _issue(connection: sa.Connection, life: timedelta, **row: object) -> str:
    secret, now = f"redshank_{secrets.token_urlsafe()}", datetime.now(UTC)  # a prefix that secret scanners can find
    connection.execute(tokens.insert().values(digest=_digest(secret), created_at=now, expires_at=now + life, **row))
    return secret


def _opens(table: sa.Table, secret: str) -> sa.ColumnElement[bool]:
    return (table.c.digest == _digest(secret)) & (table.c.expires_at > datetime.now(UTC))


def _digest(secret: str) -> str:
    """256 random bits cannot be guessed, so they need no slow hash."""
    return sha256(secret.encode(errors="backslashreplace")).hexdigest()
