"""Which stored incidents allow rules hide. The index of parties narrows the search, and `Allowance` decides."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from redshank.schema.allowing import Allowance
from redshank.schema.findings import Evidence, Incident
from redshank.schema.settings import AllowRule
from redshank.schema.status import Status
from redshank.schema.stored import StoredIncident
from redshank.schema.verdicts import grounds
from redshank.store.database import Store
from redshank.store.filters import Filter
from redshank.store.incidents import in_groups, load, set_status
from redshank.store.tables import incidents, parties


class Screen:
    """Some rules by their ids, which may hide an incident between them."""

    def __init__(self, rules: Mapping[int, AllowRule]) -> None:
        self._allowances = {number: Allowance(rule) for number, rule in rules.items()}

    def __len__(self) -> int:
        return len(self._allowances)

    def matches(self, incident: Incident) -> bool:
        return any(self._rule_for(each, incident) is not None for each in grounds(incident))

    def hider_of(self, incident: Incident) -> int | None:
        """One of the rules, if they leave none of its strong evidence."""
        found = [self._rule_for(each, incident) for each in grounds(incident)]
        if not found or None in found:
            return None
        guesses = _unshown(incident)
        return found[0] if not guesses or any(self._rule_for(each, incident) is not None for each in guesses) else None

    def _rule_for(self, evidence: Evidence, incident: Incident) -> int | None:
        rules = self._allowances.items()
        return next((number for number, each in rules if each.covers_evidence(evidence, incident.names)), None)


def _unshown(incident: Incident) -> list[Evidence]:
    """An incident shows only its weightiest evidence. These stand for the deeds of any parties that it leaves out."""
    shown = {party for each in incident.evidence for party in (*each.sources, *each.targets)}
    sources, targets = (
        tuple(each for each in side if each not in shown) for side in (incident.sources, incident.targets)
    )
    pieces = grounds(incident) if sources or targets else ()
    return [replace(each, sources=each.sources + sources, targets=each.targets + targets) for each in pieces]


def matched_by(store: Store, rules: Sequence[AllowRule], statuses: Collection[Status]) -> Iterator[StoredIncident]:
    """Those of which the rules cover some strong evidence, in no order."""
    screen, query = Screen(dict(enumerate(rules))), sa.select(incidents.c.number)
    with store.reading() as connection:
        numbers = {each for rule in rules for each in connection.scalars(query.where(*_clues(rule, statuses)))}
        for some in in_groups(sorted(numbers)):
            yield from (each for each in load(connection, some) if screen.matches(each.incident))


def _clues(rule: AllowRule, statuses: Collection[Status]) -> Iterator[sa.ColumnElement[bool]]:
    yield from Filter(statuses=statuses, kinds=rule.kind, leads=True).conditions()
    for hosts in filter(None, (rule.source, rule.target, rule.address + rule.network)):
        yield sa.or_(*(each for host in hosts for each in Filter(statuses=(), host=host, leads=True).conditions()))
    if rule.program:
        yield from Filter(statuses=(), kinds=("unusual_process", "unusual_user"), leads=True).conditions()
    if rule.domain:
        key, ends = parties.c.key, [each.strip().lower().strip("*.").encode("idna") for each in rule.domain]
        is_alike = sa.or_(*(sa.func.substr(key, sa.func.length(key) - len(end) + 1) == end for end in ends))
        yield incidents.c.number.in_(sa.select(parties.c.incident).where(key.between(b"n", b"o"), is_alike))


def sort_out(store: Store, screen: Screen, found: Iterable[StoredIncident]) -> int:
    """Makes each of these allowed or open. Returns how many changed between the two, leads aside.

    One that comes back keeps its `allowed_by`, to show that it was once hidden.
    """
    moves: dict[tuple[Status, int | None], list[str]] = {}
    count = 0
    for each in found:
        hider = screen.hider_of(each.incident)
        status: Status = "open" if hider is None else "allowed"
        if (move := (status, hider or each.allowed_by)) != (each.status, each.allowed_by):
            moves.setdefault(move, []).append(each.incident.id)
            count += status != each.status and not each.incident.is_lead
    for (status, hider), ids in moves.items():
        set_status(store, ids, status, allowed_by=hider)
    return count
