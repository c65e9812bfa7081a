"""Brings the store into line with what an origin now reports. Doing so twice changes nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa

from redshank.schema.findings import Incident
from redshank.schema.status import GONE
from redshank.schema.stored import StoredIncident
from redshank.store.database import Store, next_change
from redshank.store.documents import encode
from redshank.store.filters import party_keys, searchable
from redshank.store.incidents import in_groups, load, set_status
from redshank.store.merging import inherit_status, merge, return_verdicts, successors
from redshank.store.tables import documents, incidents, parties
from redshank.store.verdicts import ever_handled, review

_COPIED = ("is_lead", "severity", "score", "start", "end")


@dataclass
class Publication:
    """What one call of `publish` altered."""

    added: list[Incident] = field(default_factory=list)  # new, or back after they were gone
    changed: list[Incident] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)  # the id of each, and of the one that it is now part of


class _Report(NamedTuple):
    incident: Incident
    document: str
    digest: str


def publish(store: Store, origin: str, reported: Iterable[Incident], since: datetime | None = None) -> Publication:
    """In one transaction. Of this origin's incidents that are not among these, those that ended before `since` are
    history and stay. The others have merged into one of these, or are withdrawn unless someone has judged them.
    """
    reports = {each.id: _report(each) for each in reported}
    with store.writing() as connection:
        rows = _rows(connection, list(reports))
        faded = ever_handled(store, [each for each, row in rows.items() if _has_faded(reports[each].incident, row)])
        news = [
            reports[each] for each in reports if each not in faded and _is_news(reports[each], rows.get(each), origin)
        ]
        _write(connection, origin, news, rows)
        vanished = load(connection, _unreported(connection, origin, reports, since))
        done = _fates(store, vanished, [each.incident for each in reports.values()])
        set_status(store, done.withdrawn, "withdrawn")
        for incident, _, _ in news:
            row = rows.get(incident.id)
            (done.changed if row and row.status not in GONE else done.added).append(incident)
            if row and row.status == "merged":
                return_verdicts(store, incident.id, row.merged_into)
        heirs = {each.id for each in done.changed} | set(done.merged.values())
        for heir in sorted(heirs):
            forebears = [each for each in vanished if done.merged.get(each.incident.id) == heir]
            merge(store, [each.incident.id for each in forebears], heir)
            inherit_status(store, reports[heir].incident, rows.get(heir), forebears)
        review(store, [reports[each].incident for each in sorted(heirs | {each.id for each in done.added})])
    return done


def _has_faded(incident: Incident, row: sa.Row[Any]) -> bool:
    return incident.is_lead and not row.is_lead and row.status not in GONE


def _fates(store: Store, vanished: Sequence[StoredIncident], reported: Sequence[Incident]) -> Publication:
    """One that was ever judged or hidden is not withdrawn, and does not merge into a mere lead."""
    handled = ever_handled(store, [each.incident.id for each in vanished])
    kept = {each.incident.id for each in vanished if each.incident.id in handled and not each.incident.is_lead}
    merged = successors([each for each in vanished if each.incident.id not in kept], reported)
    raised = [each for each in reported if not each.is_lead]
    merged |= successors([each for each in vanished if each.incident.id in kept], raised)
    gone = (each.incident.id for each in vanished if each.status == "open")
    return Publication(merged=merged, withdrawn=[each for each in gone if each not in merged and each not in handled])


def _report(incident: Incident) -> _Report:
    document = encode(incident)
    return _Report(incident, document, sha256(document.encode()).hexdigest()[:24])


def _rows(connection: sa.Connection, ids: Sequence[str]) -> dict[str, sa.Row[Any]]:
    names = (
        "id",
        "number",
        "origin",
        "status",
        "digest",
        "end",
        "score",
        "kinds",
        "is_lead",
        "merged_into",
        "allowed_by",
    )
    query = sa.select(*(incidents.c[name] for name in names))
    return {row.id: row for some in in_groups(ids) for row in connection.execute(query.where(incidents.c.id.in_(some)))}


def _is_news(report: _Report, row: sa.Row[Any] | None, origin: str) -> bool:
    """Where two origins have seen the same incident, the one that saw it for longer tells it."""
    if row is None or row.status in GONE:
        return True
    knows_more = (report.incident.end, report.incident.score) > (row.end, row.score)
    return bool(row.digest != report.digest and (row.origin == origin or knows_more))


def _unreported(
    connection: sa.Connection, origin: str, reports: dict[str, _Report], since: datetime | None
) -> list[int]:
    query = sa.select(*incidents.c["id", "number"]).where(incidents.c.origin == origin, incidents.c.status.not_in(GONE))
    rows = connection.execute(query.where(incidents.c.end >= since) if since else query)
    return sorted(number for each, number in rows if each not in reports)


def _write(connection: sa.Connection, origin: str, news: Sequence[_Report], rows: dict[str, sa.Row[Any]]) -> None:
    if not news:
        return
    now, fresh, revised = datetime.now(UTC), [], []
    for change, (incident, _, digest) in enumerate(news, next_change(connection, len(news))):
        values = {name: getattr(incident, name) for name in _COPIED} | searchable(incident)
        values |= {"origin": origin, "digest": digest, "change": change, "changed_at": now, "merged_into": None}
        if row := rows.get(incident.id):
            revised.append(values | {"which": row.number, "status": "open" if row.status in GONE else row.status})
        else:
            fresh.append(values | {"id": incident.id, "status": "open", "stored_at": now})
    numbers = {each: row.number for each, row in rows.items()}
    if fresh:
        inserted = connection.execute(incidents.insert().returning(*incidents.c["id", "number"]), fresh)
        numbers |= {row.id: row.number for row in inserted}
    if revised:
        connection.execute(incidents.update().where(incidents.c.number == sa.bindparam("which")), revised)
        for some in in_groups([each["which"] for each in revised]):
            for table in (documents, parties):
                connection.execute(table.delete().where(table.c.incident.in_(some)))
    texts = [{"incident": numbers[each.incident.id], "text": each.document} for each in news]
    connection.execute(documents.insert().values(document=sa.bindparam("text", type_=sa.Text)), texts)
    if keys := [{"incident": numbers[each.id], "key": key} for each, _, _ in news for key in party_keys(each)]:
        connection.execute(parties.insert(), keys)
