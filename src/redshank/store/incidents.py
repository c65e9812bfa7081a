"""Lists, counts and finds stored incidents."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.findings import Incident
from redshank.schema.status import GONE, STATUSES, Status
from redshank.schema.stored import StoredIncident
from redshank.store.database import Store, next_change
from redshank.store.documents import decode
from redshank.store.filters import Filter
from redshank.store.tables import documents, incidents, state

_RANK = incidents.c.is_lead, incidents.c.score.desc(), incidents.c.start, incidents.c.id
_FACTS = [field.name for field in fields(StoredIncident) if field.name != "incident"]
_MOST_ROWS = 1 << 31
_AT_ONCE = 5000  # a statement takes a limited number of parameters


@dataclass(frozen=True)
class Counts:
    by_status: Counter[str]
    by_severity: Counter[str]
    cells: Counter[tuple[str, str]]  # by both

    @property
    def total(self) -> int:
        return self.by_status.total()


class Changes(NamedTuple):
    incidents: list[StoredIncident]  # of every status, oldest change first
    change: int  # to ask with next time


def list_incidents(
    store: Store, wanted: Filter | None = None, limit: int | None = 50, offset: int = 0
) -> list[StoredIncident]:
    """The queue, in the order of `analyze`: most urgent first, and then any leads."""
    query = sa.select(incidents.c.number).where(*(wanted or Filter()).conditions()).order_by(*_RANK)
    query = query.limit(_MOST_ROWS if limit is None else _clipped(limit)).offset(_clipped(offset))
    with store.reading() as connection:
        return load(connection, connection.scalars(query).all())


def count_incidents(store: Store, wanted: Filter | None = None) -> Counts:
    """`Filter(statuses=())` counts every status."""
    groups = incidents.c.status, incidents.c.severity
    query = sa.select(*groups, sa.func.count()).where(*(wanted or Filter()).conditions()).group_by(*groups)
    counts = Counts(Counter(), Counter(), Counter())
    with store.reading() as connection:
        for status, severity, count in connection.execute(query):
            counts.by_status[status] += count
            counts.by_severity[severity] += count
            counts.cells[status, severity] = count
    return counts


def incidents_of_host(store: Store, host: str, limit: int = 50) -> list[StoredIncident]:
    """Judged ones and leads too."""
    return list_incidents(store, Filter(host=host, leads=True, statuses=set(STATUSES) - set(GONE)), limit)


def find_incident(store: Store, id_or_prefix: str) -> StoredIncident | None:
    """An incident that has merged leads to the one that it is now part of."""
    prefix = id_or_prefix.strip().lower()
    if not re.fullmatch(r"[0-9a-z]{1,64}", prefix):
        return None
    query = sa.select(*incidents.c["id", "number", "merged_into"]).order_by(incidents.c.id)
    with store.reading() as connection:
        rows = connection.execute(query.where(incidents.c.id.between(prefix, prefix + "z" * 64)).limit(2)).all()
        if rows[1:] and rows[0].id != prefix:
            raise UsageError(f"several incidents have an id that starts with {prefix!r}; give more of it")
        if rows and rows[0].merged_into:
            rows = connection.execute(query.where(incidents.c.id == rows[0].merged_into)).all()
        return load(connection, [rows[0].number])[0] if rows else None


def require_incident(store: Store, id_or_prefix: str) -> StoredIncident:
    if found := find_incident(store, id_or_prefix):
        return found
    raise RedshankError(f"{store.name} has no incident {id_or_prefix!r}")


def last_change(store: Store) -> int:
    """Grows whenever an incident is added, altered, judged or deleted."""
    with store.reading() as connection:
        return int(connection.execute(sa.select(state.c.change)).scalar_one())


def changes_since(store: Store, change: int, limit: int = 200) -> Changes:
    """Asking again with the answer's `change` misses none."""
    query = sa.select(incidents.c.number).where(incidents.c.change > min(max(change, 0), 1 << 62))
    with store.reading() as connection:
        numbers = connection.scalars(
            query.order_by(incidents.c.change, incidents.c.number).limit(_clipped(limit))
        ).all()
        found = load(connection, numbers)
        if found and len(found) == limit:  # any that share the last one's number must come now
            rest = query.where(incidents.c.change == found[-1].change, incidents.c.number > numbers[-1])
            return Changes(found + load(connection, connection.scalars(rest).all()), found[-1].change)
        return Changes(found, connection.execute(sa.select(state.c.change)).scalar_one())


def set_status(store: Store, ids: Collection[str], status: Status, **columns: Any) -> None:
    """Live pages notice. `columns` are `allowed_by` or `merged_into`, which are otherwise cleared."""
    if not ids:
        return
    values = {"status": status, "changed_at": datetime.now(UTC), "allowed_by": None, "merged_into": None} | columns
    with store.writing() as connection:
        first = next_change(connection, len(ids))
        update = incidents.update().where(incidents.c.id == sa.bindparam("which")).values(values)
        connection.execute(update, [{"which": each, "change": change} for change, each in enumerate(ids, first)])


def load(connection: sa.Connection, numbers: Sequence[int]) -> list[StoredIncident]:
    """In the order given."""
    facts_of = (incidents.c[name] for name in _FACTS)
    query = sa.select(incidents.c.number, documents.c.document, *facts_of).join_from(incidents, documents)
    found = {
        number: StoredIncident(incident=decode(Incident, document), **dict(zip(_FACTS, facts, strict=True)))
        for some in in_groups(numbers)
        for number, document, *facts in connection.execute(query.where(incidents.c.number.in_(some)))
    }
    return [found[number] for number in numbers]


def in_groups(values: Sequence[Any]) -> list[Sequence[Any]]:
    return [values[first : first + _AT_ONCE] for first in range(0, len(values), _AT_ONCE)]


def _clipped(count: int) -> int:
    return min(max(count, 0), _MOST_ROWS)
