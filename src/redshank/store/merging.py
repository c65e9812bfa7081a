"""Which incident a vanished one has become part of, and what then happens to its verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from redshank.schema.findings import Incident
from redshank.schema.status import GONE, Status
from redshank.schema.stored import StoredIncident
from redshank.store.database import Store
from redshank.store.incidents import set_status
from redshank.store.tables import incidents, verdicts


class _Part(NamedTuple):
    status: Status
    allowed_by: int | None = None
    kinds: Sequence[str] = ()
    is_lead: bool = False


def successors(vanished: Sequence[StoredIncident], reported: Sequence[Incident]) -> dict[str, str]:
    """The successor overlaps it in time, and holds its evidence. An incident shows only its weightiest evidence, so
    failing that the same kind of deed between the same parties will do.
    """
    holders: dict[tuple[str, ...], list[Incident]] = {}
    for incident in reported if vanished else ():
        for mark in _marks(incident):
            holders.setdefault(mark, []).append(incident)

    def candidates(old: Incident) -> Iterator[Incident]:
        for mark in _marks(old):
            for new in holders.get(mark, ()):
                is_alike = mark[0] == "subject" or not set(old.targets).isdisjoint(new.targets)
                if is_alike and new.start <= old.end and old.start <= new.end:
                    yield new

    return {each.incident.id: new.id for each in vanished if (new := next(candidates(each.incident), None))}


def _marks(incident: Incident) -> list[tuple[str, ...]]:
    subjects = [("subject", each.detector, each.subject) for each in incident.evidence]
    return [*subjects, *(("deed", kind, source) for kind in incident.kinds for source in incident.sources)]


def merge(store: Store, ids: Sequence[str], heir: str) -> None:
    """What had merged into these earlier leads straight to the heir too, so there are no chains."""
    set_status(store, ids, "merged", merged_into=heir)
    with store.writing() as connection:
        for each in ids:
            connection.execute(incidents.update().where(incidents.c.merged_into == each).values(merged_into=heir))
            moved = verdicts.update().where(verdicts.c.incident_id == each)
            connection.execute(moved.values(incident_id=heir, moved_from=sa.func.coalesce(verdicts.c.moved_from, each)))


def inherit_status(store: Store, heir: Incident, row: sa.Row[Any] | None, forebears: Sequence[StoredIncident]) -> None:
    """One confirmed part confirms the whole. It stays out of the queue only if every part was put out of it, and it
    shows no kind of deed that they did not: a harmless scan must not hide the break-in that follows.
    """
    own = (
        [_Part(row.status, row.allowed_by, row.kinds.split(","), row.is_lead)] if row and row.status not in GONE else []
    )
    parts = own + [
        _Part(each.status, each.allowed_by, each.incident.kinds, each.incident.is_lead) for each in forebears
    ]
    parts = [part for part in parts if not (part.status == "open" and part.is_lead)]  # nobody is asked to judge those
    statuses, kinds = {part.status for part in parts}, {kind for part in parts for kind in part.kinds}
    if "confirmed" in statuses:
        whole = _Part("confirmed")
    else:
        whole = parts[0] if parts and "open" not in statuses and kinds.issuperset(heir.kinds) else _Part("open")
    if whole.status != (own[0].status if own else "open"):
        set_status(store, [heir.id], whole.status, allowed_by=whole.allowed_by)


def return_verdicts(store: Store, returned: str, heir: str) -> None:
    """An incident that had merged stands alone again, and takes back the verdicts that were given on it."""
    with store.writing() as connection:
        back = verdicts.update().where(verdicts.c.moved_from == returned).values(incident_id=returned, moved_from=None)
        if not connection.execute(back).rowcount:
            return
        standing = sa.select(verdicts.c.verdict).where(verdicts.c.undone_at.is_(None)).order_by(verdicts.c.id.desc())
        if verdict := connection.scalar(standing.where(verdicts.c.incident_id == returned)):
            set_status(store, [returned], verdict)
        status = connection.scalar(sa.select(incidents.c.status).where(incidents.c.id == heir))
        is_borne_out = status in connection.scalars(standing.where(verdicts.c.incident_id == heir)).all()
        if status in ("confirmed", "benign") and not is_borne_out:
            set_status(store, [heir], "open")
