"""Alembic's scripts. Revisions are numbered 1, 2, 3, so that a store from a newer release can be told."""

from pathlib import Path
from threading import Lock

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

_ONE_AT_A_TIME = Lock()  # Alembic keeps its context in a module


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Within the caller's transaction, so that a crash leaves the old version."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, revision)
