"""Each origin's last word on its health."""

from redshank.schema.stored import Sensor
from redshank.store.database import Store
from redshank.store.tables import sensors

_MOST_ANALYSES = 200


def save_sensor(store: Store, sensor: Sensor) -> None:
    with store.writing() as connection:
        connection.execute(sensors.delete().where(sensors.c.origin == sensor.origin))
        connection.execute(sensors.insert(), vars(sensor))


def list_sensors(store: Store) -> list[Sensor]:
    """Every live one, since a limit would drop just the silent ones, and then the latest analysed inputs."""
    query = sensors.select().order_by(sensors.c.kind.desc(), sensors.c.seen_at.desc())
    is_live = sensors.c.kind != "analyze"
    queries = query.where(is_live), query.where(~is_live).limit(_MOST_ANALYSES)
    with store.reading() as connection:
        return [Sensor(**row) for each in queries for row in connection.execute(each).mappings()]


def find_sensor(store: Store, origin: str) -> Sensor | None:
    with store.reading() as connection:
        row = connection.execute(sensors.select().filter_by(origin=origin)).mappings().first()
    return Sensor(**row) if row else None
