"""Who may log in to the console. Passwords are kept as Argon2id hashes."""

import re
import threading
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from redshank.schema.errors import RedshankError
from redshank.store.database import Store
from redshank.store.tables import sessions, tokens, users

SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 256
_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")
_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MB


class AccountError(RedshankError):
    """A name or a password cannot be used."""


@dataclass(frozen=True)
class User:
    name: str
    role: str

    @property
    def is_analyst(self) -> bool:
        return self.role == "analyst"


def add_user(store: Store, name: str, role: str, password: str) -> None:
    name, password_hash = checked_name(name), _hash(password)
    with store.writing() as connection:
        if connection.scalar(sa.select(users.c.id).where(users.c.name == name)):
            raise AccountError(f"there is already a user named {name}")
        connection.execute(
            users.insert().values(name=name, role=role, password_hash=password_hash, created_at=datetime.now(UTC))
        )
        # The link that was printed for the first account has lost its purpose.
        connection.execute(tokens.delete().where(tokens.c.purpose == "link", tokens.c.user_id.is_(None)))


def list_users(store: Store) -> list[User]:
    with store.reading() as connection:
        return [User(*row) for row in connection.execute(sa.select(*users.c["name", "role"]).order_by(users.c.name))]


def remove_user(store: Store, name: str) -> None:
    """Their sessions and links go too. Their verdicts stay."""
    with store.writing() as connection:
        connection.execute(users.delete().where(users.c.id == user_number(connection, name)))


def set_role(store: Store, name: str, role: str) -> None:
    with store.writing() as connection:
        connection.execute(users.update().where(users.c.id == user_number(connection, name)).values(role=role))


def set_password(store: Store, name: str, password: str) -> None:
    """Ends the user's sessions and links."""
    password_hash = _hash(password)
    with store.writing() as connection:
        number = user_number(connection, name)
        connection.execute(users.update().where(users.c.id == number).values(password_hash=password_hash))
        for table in (sessions, tokens):
            connection.execute(table.delete().where(table.c.user_id == number))


def proven_hash(store: Store, name: str, password: str) -> str | None:
    """The user's stored hash, if this is their password. A name that does not exist takes as long."""
    with store.reading() as connection:
        stored: str | None = connection.scalar(sa.select(users.c.password_hash).where(users.c.name == folded(name)))
    with _hashing:
        try:
            _hasher.verify(stored or _decoy(), _encoded(password))
        except VerifyMismatchError:
            return None
    return stored


def user_number(connection: sa.Connection, name: str) -> int:
    if (number := connection.scalar(sa.select(users.c.id).where(users.c.name == folded(name)))) is None:
        raise AccountError(f"there is no user named {name}")
    return int(number)


def folded(name: str) -> str:
    return name.strip().lower()


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(folded(name)):
        raise AccountError("a name is 1 to 64 letters, digits and . _ @ -, and starts with a letter or a digit")
    return folded(name)


def _hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise AccountError(f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    with _hashing:
        return _hasher.hash(_encoded(password))


def _decoy() -> str:
    """A hash of nothing, which costs as much to check as a real one."""
    costs = f"m={_hasher.memory_cost},t={_hasher.time_cost},p={_hasher.parallelism}"
    return f"$argon2id$v=19${costs}${'A' * 22}${'A' * 43}"


def _encoded(password: str) -> bytes:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")
