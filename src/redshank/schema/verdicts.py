"""What analysts say about incidents, the allow rules that they accept, and what detectors learn from both."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypeAlias

from redshank.schema.errors import RedshankError
from redshank.schema.settings import AllowRule

if TYPE_CHECKING:  # these bring Polars, and the command line reads this file for its help
    from redshank.schema.findings import Evidence, Incident
    from redshank.schema.stored import StoredIncident

Judgement: TypeAlias = Literal["confirmed", "benign"]
ALLOW_DAYS, MOST_ALLOW_DAYS = 30, 366
LONGEST_NOTE = 2000


class ConflictError(RedshankError):
    """Someone else acted first, or the incident is no longer what the analyst saw. Nothing was changed."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    id: int
    incident_id: str  # follows a merge
    verdict: Judgement
    note: str
    incident: Incident  # as it was when judged
    given_by: str
    given_at: datetime
    undone_by: str | None = None
    undone_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class StoredRule:
    id: int
    rule: AllowRule
    verdict_id: int | None
    given_by: str
    given_at: datetime
    expires_at: datetime
    undone_by: str | None = None
    undone_at: datetime | None = None


@dataclass(frozen=True)
class Preview:
    """What some rules would do to the incidents that are stored. Each list has the most urgent few."""

    rules: tuple[AllowRule, ...]
    hidden: tuple[StoredIncident, ...] = ()
    hidden_count: int = 0  # leads are hidden too, and are not counted
    confirmed: tuple[StoredIncident, ...] = ()  # these stay in the queue, but their like would go unseen
    confirmed_count: int = 0
    kept_count: int = 0  # open ones that they match in part, and that stay for their other evidence


@dataclass(frozen=True)
class FalseAlarms:
    """Incidents that were marked benign in each of the last few weeks, the latest first."""

    weeks: tuple[int, ...]
    anomalies: tuple[int, ...]  # those of them that rested on anomalies alone, which is what the budget limits
    budget: float  # a week

    @property
    def is_over_budget(self) -> bool:
        return self.anomalies[0] > self.budget


@dataclass(frozen=True)
class Lessons:
    """All that stands at one moment. It replaces whatever was taught before, so teaching it twice changes nothing."""

    rules: tuple[AllowRule, ...] = ()
    benign: tuple[Evidence, ...] = ()
    confirmed: tuple[Evidence, ...] = ()
    retracted: tuple[Evidence, ...] = ()  # confirmed once, and no longer


def grounds(incident: Incident) -> tuple[Evidence, ...]:
    """The evidence without which it would not be listed."""
    return tuple(each for each in incident.evidence if not each.is_weak) or incident.evidence


def rule_text(rule: AllowRule) -> str:
    """`port_scan from 10.0.0.7 to 10.0.0.9`."""
    parts = (
        ("", rule.kind or ("anything",)),
        ("by ", rule.program),
        ("from ", rule.source),
        ("to ", rule.target),
        ("named " if rule.target else "to ", rule.domain),
        ("to or from ", rule.address + rule.network),
        ("on port ", rule.port),
    )
    return " ".join(label + " or ".join(map(str, values)) for label, values in parts if values)
