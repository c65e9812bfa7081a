"""Scans for a console's queue, numbered from the most urgent, and sensors."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta

from redshank.schema.health import Health
from redshank.schema.stored import Sensor
from redshank.store.incidents import find_incident
from redshank.store.publishing import publish
from tests.support.evidence import evidence
from tests.support.incidents import incident


def scan_id(number):
    return f"{number:012x}"


def scan(number, source=None, **changes):
    piece = evidence(source=source or f"10.0.2.{number}", hour=number)
    return incident(piece, **{"id": scan_id(number), "score": 0.7 - number / 1000} | changes)


def add(store, *incidents):
    """Each from an origin of its own, so that none withdraws another."""
    with store.writing():
        for each in incidents:
            publish(store, f"sensor-{each.id}", [each])


def watch(origin, silent_seconds=0, **changes):
    health = dict.fromkeys((field.name for field in fields(Health)), 0) | {"packets": 990, "learning": 0.25}
    health |= {"troubles": [], "outputs": [], "blocking": {"mode": "off", "blocked": 0}}
    seen = datetime.now(UTC) - timedelta(seconds=silent_seconds)
    facts = {"kind": "watch", "source": "eth1", "started_at": seen, "seen_at": seen, "is_running": True}
    return Sensor(origin=origin, health=health | changes, **facts)


def statuses(store, *numbers):
    return [find_incident(store, scan_id(number)).status for number in numbers]
