"""Between sensors and the console: heartbeats go to the store, and analysts' wishes to the sensors.

A wish is said again after each heartbeat that does not show it, so it needs no receipt and outlasts any restart.
"""

import asyncio
import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.connection import connect
from redshank.pipeline.cluster.broker.subjects import control_subject
from redshank.pipeline.cluster.broker.wire import Heartbeat
from redshank.schema.health import HEARTBEAT_SECONDS
from redshank.schema.stored import Sensor
from redshank.schema.tables import NO_TIME
from redshank.schema.wishes import Wish
from redshank.store import Store
from redshank.store.sensors import save_sensor
from redshank.store.wishes import list_wishes, origin_of


class Relay:
    def __init__(self, access: Access, store: Store) -> None:
        self._access, self._store = access, store
        self._saved: dict[str, Sensor] = {}
        self._said: dict[str, tuple[Wish, datetime]] = {}

    def pass_on(self, heartbeats: Mapping[str, tuple[Heartbeat, int]], remarks: Mapping[str, Sequence[str]]) -> None:
        """Each sensor's last heartbeat with the broker's stamp on it, and what the engine has against any of them.

        Raises if the store or the broker is away; the next call makes up for it.
        """
        sensors = {name: _sensor(name, *last, remarks.get(name, ())) for name, last in dict(heartbeats).items()}
        for name, sensor in sensors.items():
            if sensor != self._saved.get(name):
                save_sensor(self._store, sensor)
                self._saved[name] = sensor
        wishes = {name: each.wish for name, each in list_wishes(self._store).items() if name in sensors}
        due = {
            name: (wish, sensors[name].seen_at)
            for name, wish in wishes.items()
            if _has_yet_to_hear(sensors[name], wish) and self._said.get(name) != (wish, sensors[name].seen_at)
        }
        if due:
            asyncio.run(self._say({name: wish for name, (wish, _) in due.items()}))
            self._said |= due

    async def _say(self, wishes: Mapping[str, Wish]) -> None:
        client = await connect(self._access)
        try:
            for name, wish in wishes.items():
                await client.publish(control_subject(name), json.dumps(vars(wish)).encode())
            await client.flush(HEARTBEAT_SECONDS)
        finally:
            await client.close()


def _sensor(name: str, heartbeat: Heartbeat, stamp: int, remarks: Sequence[str]) -> Sensor:
    """Times are the broker's, since a sensor's clock may be wrong."""
    seen_at, age = NO_TIME + timedelta(microseconds=stamp), max(0, heartbeat.sent_at - heartbeat.started_at)
    return Sensor(
        origin=origin_of(name),
        kind="sensor",
        source=heartbeat.source,
        started_at=seen_at - timedelta(microseconds=min(age, stamp)),
        seen_at=seen_at,
        is_running=heartbeat.is_running,
        health=heartbeat.model_dump() | {"name": name, "troubles": [*heartbeat.troubles, *remarks]},
    )


def _has_yet_to_hear(sensor: Sensor, wish: Wish) -> bool:
    return sensor.is_alive and not wish.is_shown_in(sensor.health)
