"""Each origin's last word on its health."""

from redshank.schema.stored import Sensor
from redshank.store.database import Store
from redshank.store.tables import sensors


def save_sensor(store: Store, sensor: Sensor) -> None:
    with store.writing() as connection:
        connection.execute(sensors.delete().where(sensors.c.origin == sensor.origin))
        connection.execute(sensors.insert(), vars(sensor))


def list_sensors(store: Store, limit: int = 200) -> list[Sensor]:
    """Live sensors before analysed inputs, and of each the last heard from first."""
    query = sensors.select().order_by(sensors.c.kind.desc(), sensors.c.seen_at.desc()).limit(limit)
    with store.reading() as connection:
        return [Sensor(**row) for row in connection.execute(query).mappings()]
