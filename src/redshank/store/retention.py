"""Deletes by age and size. Age goes by when a thing was stored, so an old capture is not gone as soon as it is read."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from redshank.store.database import Store, next_change
from redshank.store.flows.parts import Part, every_part, flow_folder, hour_names
from redshank.store.flows.writing import delete_joined
from redshank.store.private import locked
from redshank.store.tables import hosts, incidents, sensors, verdicts

_LONGEST_DAYS = 100_000
_GONE_DAYS = 7  # for which a withdrawn incident's link still opens


@dataclass
class Deleted:
    incidents: int = 0
    rows: int = 0  # flows and queries
    rows_for_room: int = 0  # of those, the ones that were not yet too old


class _File(NamedTuple):
    stored_at: float
    part: Part
    size: int


def apply_retention(store: Store, now: datetime | None = None) -> Deleted:
    """Files go first, as that makes room for the database to write in."""
    now, deleted = now or datetime.now(UTC), Deleted()
    with store.guarding():
        if flow_folder(store).is_dir():
            with locked(flow_folder(store)):
                _delete_flows(store, _days_before(now, store.settings.flow_days), deleted)
    deleted.incidents = _delete_records(store, now)
    return deleted


def _days_before(now: datetime, days: float) -> datetime:
    return now - timedelta(days=min(days, _LONGEST_DAYS))


def _delete_flows(store: Store, oldest: datetime, deleted: Deleted) -> None:
    hours = [flow_folder(store) / name for name in hour_names(store)]
    files = sorted(file for hour in hours for file in _tidied(hour))
    excess = sum(file.size for file in files) - 1e9 * store.settings.max_flow_gigabytes
    for stored_at, part, size in files:
        is_old = stored_at < oldest.timestamp()
        if not (is_old or excess > 0):
            break
        part.delete()
        excess -= size
        deleted.rows += part.rows
        deleted.rows_for_room += part.rows * (not is_old)
    for hour in hours:
        with suppress(OSError):  # it is not empty
            hour.rmdir()


def _tidied(hour: Path) -> list[_File]:
    """Its parts, once what a killed writer left is gone."""
    delete_joined(hour)
    files = {entry.name: entry.stat() for entry in os.scandir(hour)}
    parts = every_part(hour)
    for name in files.keys() - {part.index_path.name for part in parts}:
        if name.startswith(".") and name.endswith((".part", ".hosts")):
            (hour / name).unlink()

    def size(part: Part) -> int:
        return sum(files[path.name].st_size for path in (part.path, part.index_path) if path.name in files)

    return [_File(files[part.path.name].st_mtime, part, size(part)) for part in parts]


def _delete_records(store: Store, now: datetime) -> int:
    """Judged incidents are kept, and so are those that lead to one."""
    row, oldest = incidents.c, _days_before(now, store.settings.incident_days)
    judged = sa.select(verdicts.c.incident_id).where(verdicts.c.undone_at.is_(None))
    is_unjudged = row.status.not_in(["confirmed", "benign"]) & sa.func.coalesce(row.merged_into, row.id).not_in(judged)
    is_stale = (row.status == "withdrawn") & (row.changed_at < _days_before(now, _GONE_DAYS))
    with store.writing() as connection:
        count = connection.execute(incidents.delete().where(is_unjudged, is_stale | (row.changed_at < oldest))).rowcount
        total = connection.execute(sa.select(sa.func.count()).select_from(incidents)).scalar_one()
        if (excess := total - store.settings.max_incidents) > 0:
            worth = row.status == "open", ~row.is_lead, row.changed_at, row.score
            least = sa.select(row.number).where(is_unjudged).order_by(*worth).limit(excess)
            count += connection.execute(incidents.delete().where(row.number.in_(least))).rowcount
        connection.execute(hosts.delete().where(hosts.c.stored_at < _days_before(now, store.settings.flow_days)))
        connection.execute(sensors.delete().where(sensors.c.seen_at < oldest))
        if count:
            next_change(connection)
    return count
