"""What analysts last asked of each sensor."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from redshank.schema.errors import UsageError
from redshank.schema.wishes import Wish
from redshank.store.database import Store
from redshank.store.tables import sensors, wishes


class StoredWish(NamedTuple):
    wish: Wish
    given_by: str
    given_at: datetime


def origin_of(sensor: str) -> str:
    return f"sensor {sensor}"


def change_wish(store: Store, sensor: str, user: str, **changes: Any) -> None:
    """What is not named stays as it was wished, or else as the sensor has it."""
    with store.writing() as connection:
        health = connection.scalar(sa.select(sensors.c.health).filter_by(origin=origin_of(sensor), kind="sensor"))
        if health is None:
            raise UsageError(f"there is no sensor called {sensor!r}")
        if changes.get("capture_filter") and not health["can_filter"]:
            raise UsageError("only a sensor on an interface takes a capture filter")
        row = connection.execute(wishes.select().filter_by(sensor=sensor)).first()
        before = (row.is_paused, row.capture_filter) if row else (health["is_paused"], "")
        given = {"sensor": sensor, "given_by": user, "given_at": datetime.now(UTC)}
        connection.execute(wishes.delete().filter_by(sensor=sensor))
        connection.execute(wishes.insert(), given | vars(replace(Wish(*before), **changes)))


def list_wishes(store: Store) -> dict[str, StoredWish]:
    with store.reading() as connection:
        rows = connection.execute(wishes.select())
        return {
            row.sensor: StoredWish(Wish(row.is_paused, row.capture_filter), row.given_by, row.given_at) for row in rows
        }
