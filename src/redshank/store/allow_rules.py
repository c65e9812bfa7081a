"""Allow rules that analysts accept. Each expires, and what it has hidden comes back only if it is undone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.offers import require_narrow
from redshank.schema.settings import AllowRule
from redshank.schema.stored import StoredIncident
from redshank.schema.verdicts import ALLOW_DAYS, LONGEST_NOTE, MOST_ALLOW_DAYS, ConflictError, Preview, StoredRule
from redshank.store.database import Store, next_change
from redshank.store.documents import decode
from redshank.store.hiding import Screen, matched_by, sort_out
from redshank.store.tables import allow_rules

_MOST_ACTIVE = 1000  # each costs a pass over the traffic
_SHOWN = 20
_ROW = allow_rules.c


def active_rules(store: Store) -> list[StoredRule]:
    return _rules(store, _ROW.undone_at.is_(None), _ROW.expires_at > datetime.now(UTC))


def list_rules(store: Store, verdict_id: int | None = None) -> list[StoredRule]:
    """Expired and undone ones too, oldest first."""
    return _rules(store, *([] if verdict_id is None else [_ROW.verdict_id == verdict_id]))


def active_screen(store: Store, *further: AllowRule) -> Screen:
    rules = {each.id: each.rule for each in active_rules(store)}
    return Screen(rules | {-place: rule for place, rule in enumerate(further, 1)})


def preview_rules(store: Store, rules: Sequence[AllowRule], besides: str | None = None) -> Preview:
    """`besides` is the id of the incident that is being judged."""
    for rule in rules:
        require_narrow(rule)
    screen, kept = active_screen(store, *rules), 0
    hidden: list[StoredIncident] = []
    confirmed: list[StoredIncident] = []
    for each in matched_by(store, rules, ("open", "confirmed")):
        if each.incident.id == besides or (each.incident.is_lead and each.status == "open"):
            continue
        if each.status == "confirmed":
            confirmed.append(each)
        elif screen.hider_of(each.incident) is None:
            kept += 1
        else:
            hidden.append(each)
    return Preview(tuple(rules), _most_urgent(hidden), len(hidden), _most_urgent(confirmed), len(confirmed), kept)


def add_rules(
    store: Store, rules: Sequence[AllowRule], by: str, days: float = ALLOW_DAYS, verdict_id: int | None = None
) -> int:
    """Returns how many incidents they hid. A confirmed one is never hidden."""
    if not 0 < days <= MOST_ALLOW_DAYS:
        raise UsageError(f"an allow rule lasts for more than 0 and at most {MOST_ALLOW_DAYS} days")
    for rule in rules:
        require_narrow(rule)
        if len(rule.reason) > LONGEST_NOTE:
            raise UsageError(f"a reason takes at most {LONGEST_NOTE:,} characters")
    now = datetime.now(UTC)
    facts = {"verdict_id": verdict_id, "given_by": by, "given_at": now, "expires_at": now + timedelta(days=days)}
    with store.writing() as connection:
        if len(active_rules(store)) + len(rules) > _MOST_ACTIVE:
            raise RedshankError(f"a store has at most {_MOST_ACTIVE:,} active allow rules; remove some first")
        for rule in rules:
            connection.execute(allow_rules.insert(), facts | {"rule": rule})
        next_change(connection)
        return sort_out(store, active_screen(store), matched_by(store, rules, ["open"]))


def has_rules(store: Store, verdict_id: int, rules: Sequence[AllowRule]) -> bool:
    held = {replace(each.rule, reason="") for each in active_rules(store) if each.verdict_id == verdict_id}
    return held.issuperset(replace(rule, reason="") for rule in rules)


def undo_rule(store: Store, rule_id: int, by: str) -> int:
    """Returns how many incidents came back. The verdict that it came with stands."""
    with store.writing():
        if not (found := _rules(store, _ROW.id == rule_id) if 0 < rule_id < 1 << 62 else []):
            raise RedshankError(f"{store.name} has no allow rule {rule_id}")
        if found[0].undone_at:
            raise ConflictError(f"{found[0].undone_by} has already removed allow rule {rule_id}")
        return _undo(store, found, by)


def undo_rules_of(store: Store, verdict_ids: Sequence[int], by: str) -> int:
    return _undo(store, _rules(store, _ROW.verdict_id.in_(verdict_ids), _ROW.undone_at.is_(None)), by)


def _undo(store: Store, rules: Sequence[StoredRule], by: str) -> int:
    with store.writing() as connection:
        update = allow_rules.update().where(_ROW.id.in_([each.id for each in rules]))
        connection.execute(update.values(undone_by=by, undone_at=datetime.now(UTC)))
        next_change(connection)
        return sort_out(store, active_screen(store), matched_by(store, [each.rule for each in rules], ["allowed"]))


def _rules(store: Store, *conditions: sa.ColumnElement[bool]) -> list[StoredRule]:
    with store.reading() as connection:
        rows = connection.execute(allow_rules.select().where(*conditions).order_by(_ROW.id)).mappings()
        return [StoredRule(**{**row, "rule": decode(AllowRule, row["rule"])}) for row in rows]


def _most_urgent(found: Sequence[StoredIncident]) -> tuple[StoredIncident, ...]:
    return tuple(sorted(found, key=lambda each: (-each.incident.score, each.incident.start))[:_SHOWN])
