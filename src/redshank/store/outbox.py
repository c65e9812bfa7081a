"""What each output is still to be told, and what it has been told.

Nothing is queued when an incident is stored. Instead each origin has a mark in the store's run of changes, and moves it
in the transaction that queues what it passed, so a crash at any moment neither loses a message nor queues one twice.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from redshank.schema.findings import Incident
from redshank.schema.severity import SEVERITIES
from redshank.schema.status import IN_QUEUE
from redshank.store.database import Store
from redshank.store.incidents import changes_since, last_change, load
from redshank.store.tables import incidents, outbox, outbox_marks

_ROW = outbox.c


class Letter(NamedTuple):
    ids: list[int]  # several, if the incident grew or merged while it waited
    incident: Incident  # as it is now


def open_outbox(store: Store, origin: str) -> None:
    """What an origin stored before it first had outputs is no news."""
    with store.writing() as connection:
        if _mark(connection, origin) is None:
            connection.execute(outbox_marks.insert().values(origin=origin, change=last_change(store)))


def close_outbox(store: Store, origin: str) -> None:
    """For a run without outputs, so that one added later is not sent all that happened in between."""
    with store.writing() as connection:
        connection.execute(outbox_marks.delete().where(outbox_marks.c.origin == origin))


def queue_news(store: Store, origin: str, outputs_for: Callable[[Incident], Iterable[str]]) -> bool:
    """Take the next few changes, and say whether there were any."""
    with store.reading() as connection:
        mark = _mark(connection, origin) or 0
    if mark >= last_change(store):
        return False
    changes = changes_since(store, mark)
    news = [each.incident for each in changes.incidents if each.origin == origin and each.status in IN_QUEUE]
    with store.writing() as connection:
        for incident in (each for each in news if not each.is_lead):
            for output in sorted(set(outputs_for(incident)) - _informed(connection, incident)):
                row = {"output": output, "origin": origin, "incident_id": incident.id, "severity": incident.severity}
                connection.execute(outbox.insert().values(**row, queued_at=datetime.now(UTC)))
        connection.execute(outbox_marks.update().where(outbox_marks.c.origin == origin).values(change=changes.change))
    return True


def _mark(connection: sa.Connection, origin: str) -> int | None:
    mark: int | None = connection.scalar(sa.select(outbox_marks.c.change).where(outbox_marks.c.origin == origin))
    return mark


def _informed(connection: sa.Connection, incident: Incident) -> set[str]:
    """The outputs that have news at least as bad of this incident, or of one that has merged into it."""
    parts = sa.select(incidents.c.id).where((incidents.c.id == incident.id) | (incidents.c.merged_into == incident.id))
    as_bad = SEVERITIES[SEVERITIES.index(incident.severity) :]
    return set(connection.scalars(sa.select(_ROW.output).where(_ROW.incident_id.in_(parts), _ROW.severity.in_(as_bad))))


def waiting(store: Store, origin: str, output: str, limit: int) -> list[Letter]:
    """The oldest first, but those that have failed last, so that one which is always refused holds up no other."""
    query = _unsent(origin, output).order_by(_ROW.attempts, _ROW.id).limit(limit)
    ids: dict[int, list[int]] = {}
    with store.reading() as connection:
        for each, number in connection.execute(query):
            ids.setdefault(number, []).append(each)
        found = load(connection, list(ids))
    return [Letter(each, stored.incident) for each, stored in zip(ids.values(), found, strict=True)]


def count_waiting(store: Store, origin: str, output: str) -> int:
    with store.reading() as connection:
        query = sa.select(sa.func.count()).select_from(_unsent(origin, output).subquery())
        return connection.execute(query).scalar_one()


def _unsent(origin: str, output: str) -> sa.Select[int, int]:
    """News of an incident that has since been judged benign, allowed or withdrawn is held back while that stands."""
    now = incidents.alias()
    rows = outbox.join(incidents).join(now, now.c.id == sa.func.coalesce(incidents.c.merged_into, incidents.c.id))
    is_due = _ROW.sent_at.is_(None) & now.c.status.in_(IN_QUEUE) & ~now.c.is_lead
    return (
        sa.select(_ROW.id, now.c.number).select_from(rows).where(_ROW.origin == origin, _ROW.output == output, is_due)
    )


def sending_times(store: Store, origin: str, output: str, since: datetime) -> list[datetime]:
    """One for each message, in order. The letters of a digest share theirs."""
    query = sa.select(_ROW.sent_at).where(_ROW.origin == origin, _ROW.output == output, _ROW.sent_at >= since)
    with store.reading() as connection:
        return list(connection.scalars(query.distinct().order_by(_ROW.sent_at)))


def mark_sent(store: Store, letters: Sequence[Letter], when: datetime) -> None:
    _update(store, letters, sent_at=when)


def mark_failed(store: Store, letters: Sequence[Letter]) -> None:
    _update(store, letters, attempts=_ROW.attempts + 1)


def _update(store: Store, letters: Sequence[Letter], **values: object) -> None:
    ids = [each for letter in letters for each in letter.ids]
    with store.writing() as connection:
        connection.execute(outbox.update().where(_ROW.id.in_(ids)).values(values))
