"""Turns groups of evidence into ranked incidents."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from redshank.incidents.background import background_title, by_day, has_severe_alert, is_constant, is_probing, roll_up
from redshank.incidents.correlation import correlate
from redshank.incidents.corroboration import corroborate, is_same_deed
from redshank.incidents.decoys import merge_decoys
from redshank.incidents.ranking import score, severity, weight
from redshank.schema.findings import MOST_PARTIES, Evidence, Incident, Kind
from redshank.schema.settings import IncidentSettings

_MOST_EVIDENCE = 12
_TITLE_CLAUSES = 5
_FEW_SEVERE = 3
_FEW_PARTIES = 10
_BACKGROUND = 0.1


class Story(NamedTuple):
    incident: Incident
    evidence: Sequence[Evidence]  # all of it, where the incident shows only the weightiest
    is_background: bool = False


def build_incidents(
    evidence: Iterable[Evidence], settings: IncidentSettings, is_exposed: bool = False
) -> list[Incident]:
    """Incidents, most urgent first, and after them the leads."""
    return [story.incident for story in tell_stories(evidence, settings, is_exposed)]


def tell_stories(
    evidence: Iterable[Evidence], settings: IncidentSettings, is_exposed: bool, first_day: datetime | None = None
) -> list[Story]:
    """`first_day` is when background probing began, if that evidence is no longer at hand."""
    groups = correlate(corroborate(merge_decoys(evidence)), timedelta(hours=settings.link_hours))
    groups = [group for group in groups if not all(each.is_context for each in group)]
    probing = [group for group in groups if is_probing(group) and not all(each.is_weak for each in group)]
    if not (is_exposed or first_day or is_constant(probing)):
        probing = []
    if len(severe := list(filter(has_severe_alert, probing))) <= _FEW_SEVERE:
        probing = [group for group in probing if group not in severe]  # a rare exploit attempt deserves its own line
    rolled = set(map(id, probing))
    stories = [Story(_incident(group), group) for group in groups if id(group) not in rolled]
    days = by_day([each for group in probing for each in group], first_day)
    stories += [Story(_background(roll_up(day)), day, is_background=True) for day in days]
    return sorted(stories, key=lambda story: _rank(story.incident))


def _rank(incident: Incident) -> tuple[bool, float, datetime, str]:
    return incident.is_lead, -incident.score, incident.start, incident.id


def _background(day: Sequence[Evidence]) -> Incident:
    return replace(_incident(day), title=background_title(day), severity=severity(_BACKGROUND), score=_BACKGROUND)


def _incident(group: Sequence[Evidence]) -> Incident:
    shown = _weightiest(group, _MOST_EVIDENCE)
    first, urgency = group[0], score(group)
    return Incident(
        id=hashlib.sha256(f"{first.detector} {first.subject} {first.start.isoformat()}".encode()).hexdigest()[:12],
        title=_title([each for each in group if not each.is_weak] or group),
        severity=severity(urgency),
        score=urgency,
        start=first.start,
        end=max(each.end for each in group),
        kinds=tuple(sorted(dict.fromkeys(each.kind for each in shown), key=lambda kind: kind == "anomaly")),
        sources=_parties(each.sources for each in group),
        targets=_parties(each.targets for each in group),
        evidence=tuple(shown),
        is_lead=all(each.is_weak for each in group),
    )


def _parties(sides: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Crowds come last, or the addresses of one sweep would push out the victim and the server that controls it."""
    ordered = sorted(sides, key=lambda side: len(side) > _FEW_PARTIES)
    return tuple(dict.fromkeys(name for side in ordered for name in side))[:MOST_PARTIES]


def _weightiest(group: Sequence[Evidence], most: int) -> list[Evidence]:
    """The best of each kind and then the best of the rest, back in their order."""
    ranked = sorted(range(len(group)), key=lambda index: -weight(group[index]))
    best_of_kind = {group[index].kind: index for index in reversed(ranked)}.values()
    chosen = sorted(ranked, key=lambda index: index not in best_of_kind)[:most]
    return [group[index] for index in sorted(chosen)]


def _title(group: Sequence[Evidence]) -> str:
    """Each culprit's weightiest deed of each kind, in order. An anomaly is told only if nothing else names it."""
    deeds: dict[tuple[str, Kind], list[Evidence]] = {}
    named = [each for each in group if each.kind != "anomaly"]
    for each in group:
        if each.kind != "anomaly" or not any(is_same_deed(each, other) for other in named):
            deeds.setdefault((each.actor, each.kind), []).append(each)
    clauses = {id(max(alike, key=weight)): len(alike) - 1 for alike in deeds.values()}
    told = _weightiest([each for each in group if id(each) in clauses], _TITLE_CLAUSES)

    def clause(evidence: Evidence) -> str:
        others = clauses[id(evidence)]
        return evidence.action + (f" (and {others:,} more like it)" if others else "")

    return "; ".join(
        f"{actor} {', then '.join(map(clause, steps))}" for actor, steps in groupby(told, lambda each: each.actor)
    )
