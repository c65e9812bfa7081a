"""Gives, undoes and lists verdicts. No row is ever deleted: one that is undone or overruled says by whom and when.

To judge: `offer` shows the rules that fit an incident and what they would hide, and `give_verdict` takes those that
the analyst accepts. `allow_rules` lists and removes rules.
"""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, get_args

import sqlalchemy as sa

from redshank.schema.errors import UsageError
from redshank.schema.findings import Incident
from redshank.schema.offers import offered_rules
from redshank.schema.settings import AllowRule
from redshank.schema.verdicts import (
    ALLOW_DAYS,
    LONGEST_NOTE,
    ConflictError,
    FalseAlarms,
    Judgement,
    Preview,
    Verdict,
    grounds,
)
from redshank.store.allow_rules import active_screen, add_rules, has_rules, preview_rules, undo_rules_of
from redshank.store.database import Store
from redshank.store.documents import decode
from redshank.store.hiding import sort_out
from redshank.store.incidents import in_groups, load, require_incident, set_status
from redshank.store.tables import incidents, verdicts

_ROW = verdicts.c
_STANDS = _ROW.undone_at.is_(None)
_WEEK, _WEEKS = timedelta(days=7), 4


class Outcome(NamedTuple):
    verdict: Verdict
    others: int  # incidents that its rules hid, or that came back when it was undone


def offer(store: Store, incident_id: str) -> Preview:
    """Its `rules` are empty if no narrow one fits."""
    incident = require_incident(store, incident_id).incident
    return preview_rules(store, offered_rules(incident), besides=incident.id)


def give_verdict(
    store: Store,
    incident_id: str,
    verdict: Judgement,
    by: str,
    note: str = "",
    *,
    rules: Sequence[AllowRule] = (),
    days: float = ALLOW_DAYS,
    overrule: bool = False,
    seen_kinds: Collection[str] | None = None,
) -> Outcome:
    """Giving the same one twice changes nothing. Raises `ConflictError` if someone else has said the opposite, unless
    it is to `overrule` them, or if a benign one has kinds of evidence beyond those that the analyst has seen.
    """
    _check(verdict, by, note := note.strip(), rules)
    with store.writing() as connection:
        stored = require_incident(store, incident_id)
        incident, standing = stored.incident, verdicts_on(store, stored.incident.id, history=False)
        if verdict == "benign" and seen_kinds is not None and (unseen := set(incident.kinds) - set(seen_kinds)):
            raise ConflictError(f"incident {incident.id} has gained evidence of {min(unseen)}; look at it again")
        contrary = [each for each in standing if each.verdict != verdict]
        for each in contrary:
            if each.given_by != by and each.verdict == stored.status and not overrule:
                when = f"{each.given_at:%Y-%m-%d %H:%M} UTC"
                raise ConflictError(f"{each.given_by} marked incident {incident.id} {each.verdict} at {when}")
        for each in standing if stored.status == verdict and not contrary else ():
            if (each.given_by, each.note) == (by, note) and has_rules(store, each.id, rules):
                return Outcome(each, 0)
        set_status(store, [incident.id], verdict)
        _undo(store, contrary, by)
        facts = {"verdict": verdict, "note": note, "incident": incident, "given_by": by, "given_at": datetime.now(UTC)}
        insert = verdicts.insert().values(incident_id=incident.id, **facts).returning(_ROW.id)
        number = connection.execute(insert).scalar_one()
        reasoned = [replace(rule, reason=rule.reason or note) for rule in rules]
        hidden = add_rules(store, reasoned, by, days, number) if rules else 0
        return Outcome(find_verdicts(store, [number])[0], hidden)


def undo_verdict(store: Store, incident_id: str, by: str, verdict_id: int | None = None) -> Outcome:
    """All that stand on the incident, and their rules. `verdict_id` is the latest that the analyst has seen."""
    with store.writing():
        stored = require_incident(store, incident_id)
        if not (standing := verdicts_on(store, stored.incident.id, history=False)):
            raise ConflictError(f"incident {stored.incident.id} has no verdict to undo")
        if verdict_id not in (None, standing[0].id):
            raise ConflictError(f"{standing[0].given_by} has since marked it {standing[0].verdict}; look at it again")
        returned = _undo(store, standing, by)
        if stored.status in get_args(Judgement):
            sort_out(store, active_screen(store), [stored])
        return Outcome(find_verdicts(store, [standing[0].id])[0], returned)


def verdicts_on(store: Store, incident_id: str, history: bool = True) -> list[Verdict]:
    """The latest first. Without the `history`, only those that stand."""
    return _verdicts(store, _ROW.incident_id == incident_id, sa.true() if history else _STANDS)


def list_verdicts(store: Store, history: bool = False, limit: int | None = None) -> list[Verdict]:
    """The latest first."""
    return _verdicts(store, sa.true() if history else _STANDS, limit=limit)


def find_verdicts(store: Store, ids: Sequence[int]) -> list[Verdict]:
    return [each for some in in_groups(ids) for each in _verdicts(store, _ROW.id.in_(some))]


def incidents_judged(store: Store, ids: Sequence[int]) -> dict[int, str]:
    """The incident of each of these verdicts, without the cost of reading it."""
    query = sa.select(_ROW.id, _ROW.incident_id)
    with store.reading() as connection:
        return {row[0]: row[1] for some in in_groups(ids) for row in connection.execute(query.where(_ROW.id.in_(some)))}


def latest_words(store: Store, limit: int) -> dict[int, tuple[Judgement, bool]]:
    """By id, what each of the latest verdicts says and whether it stands. Cheap enough to poll."""
    query = sa.select(_ROW.id, _ROW.verdict, _STANDS).where(_STANDS | (_ROW.verdict == "confirmed"))
    with store.reading() as connection:
        rows = connection.execute(query.order_by(_ROW.id.desc()).limit(limit))
        return {number: (verdict, bool(stands)) for number, verdict, stands in rows}


def false_alarms(store: Store, budget: float) -> FalseAlarms:
    """`budget` is `settings.baseline.incidents_per_week`."""
    now, weeks, anomalies = datetime.now(UTC), [0] * _WEEKS, [0] * _WEEKS
    found = _verdicts(store, _STANDS, _ROW.verdict == "benign", _ROW.given_at > now - _WEEKS * _WEEK)
    for each in {each.incident_id: each for each in found if not each.incident.is_lead}.values():
        week = max((now - each.given_at) // _WEEK, 0)
        weeks[week] += 1
        anomalies[week] += _strong_kinds(each.incident) == {"anomaly"}
    return FalseAlarms(tuple(weeks), tuple(anomalies), budget)


def review(store: Store, news: Sequence[Incident]) -> None:
    """For incidents that were just published. Rules hide them or no longer do, and a benign one returns to the queue
    if a kind of evidence has grown strong that was not so when it was judged.
    """
    if not news:
        return
    screen, unsettled = active_screen(store), []
    with store.writing() as connection:
        statuses = ["allowed", "benign", *["open"] * bool(screen)]
        query = sa.select(incidents.c.number).where(incidents.c.status.in_(statuses))
        for ids in in_groups([each.id for each in news]):
            found = load(connection, connection.scalars(query.where(incidents.c.id.in_(ids))).all())
            unsettled += [each for each in found if each.status != "benign" or _has_outgrown(store, each.incident)]
        sort_out(store, screen, unsettled)


def ever_handled(store: Store, ids: Sequence[str]) -> set[str]:
    """Those that were ever judged or hidden. A sensor that has been taught sees less of them, or nothing, and they
    must stay whole for an undo to bring back.
    """
    row = incidents.c
    query = sa.select(row.id).where(row.allowed_by.is_not(None) | sa.exists().where(_ROW.incident_id == row.id))
    with store.reading() as connection:
        return {each for some in in_groups(ids) for each in connection.scalars(query.where(row.id.in_(some)))}


def _has_outgrown(store: Store, incident: Incident) -> bool:
    judged = [_strong_kinds(each.incident) for each in verdicts_on(store, incident.id, history=False)]
    return bool(judged and _strong_kinds(incident).difference(*judged))


def _strong_kinds(incident: Incident) -> set[str]:
    return {each.kind for each in grounds(incident)}


def _check(verdict: str, by: str, note: str, rules: Sequence[AllowRule]) -> None:
    if verdict not in get_args(Judgement):
        raise UsageError(f"a verdict is confirmed or benign, not {verdict!r}")
    if not by.strip():
        raise UsageError("a verdict needs the name of whoever gives it")
    if len(note) > LONGEST_NOTE:
        raise UsageError(f"a note takes at most {LONGEST_NOTE:,} characters")
    if rules and verdict != "benign":
        raise UsageError("only a benign verdict brings an allow rule")


def _undo(store: Store, standing: Sequence[Verdict], by: str) -> int:
    if not (ids := [each.id for each in standing]):
        return 0
    with store.writing() as connection:
        connection.execute(verdicts.update().where(_ROW.id.in_(ids)).values(undone_by=by, undone_at=datetime.now(UTC)))
        return undo_rules_of(store, ids, by)


def _verdicts(store: Store, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Verdict]:
    query = sa.select(*(_ROW[field.name] for field in fields(Verdict))).where(*conditions)
    with store.reading() as connection:
        rows = connection.execute(query.order_by(_ROW.id.desc()).limit(limit)).mappings()
        return [Verdict(**{**row, "incident": decode(Incident, row["incident"])}) for row in rows]
