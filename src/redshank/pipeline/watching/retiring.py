"""Lets go of incidents that are stored and can change no more, so that memory and the cost of a look stay level."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from redshank.incidents.casefile import Casefile
from redshank.incidents.correlation import DWELL
from redshank.incidents.telling import Story
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings


@dataclass(frozen=True)
class History:
    """All that is remembered of retired incidents."""

    until: datetime | None = None  # every one of them ended before this
    first_day: datetime | None = None  # of background probing
    anomalies: int = 0  # how many count against the budget


class Retirement(NamedTuple):
    evidence: list[Evidence]
    history: History


def plan_retirement(
    casefile: Casefile, stories: Sequence[Story], now: datetime | None, history: History, settings: Settings
) -> Retirement:
    """The stories are a look's. One goes whole or not at all, and never while it rests on an open pane."""
    if now is None:
        return Retirement([], history)
    gap = timedelta(hours=settings.incidents.link_hours)
    horizon = now - DWELL * gap - timedelta(hours=settings.windows.memory_hours)
    old = {_key(each): each for each in casefile if each.end < horizon + gap}
    over = [story for story in stories if story.incident.end < horizon and old.keys() >= set(map(_key, story.evidence))]
    ended = set(map(id, over))
    needed = [each for story in stories if id(story) not in ended for each in story.evidence]
    keys = set(map(_key, needed))
    # What is in no story goes a little earlier, lest it outlast that which hid it. Decoys stay with their scan.
    decoys = {(each.detector, name) for each in needed if each.source_count > 1 for name in each.sources}
    told = {_key(each) for story in over for each in story.evidence}
    gone = [
        each
        for key, each in old.items()
        if key in told or not (key in keys or any((each.detector, name) in decoys for name in each.sources[:1]))
    ]
    return Retirement(gone, _extended(history, over, stories) if over else history)


def _key(evidence: Evidence) -> tuple[str, str, datetime, datetime]:
    return evidence.detector, evidence.subject, evidence.start, evidence.end


def _extended(history: History, over: Sequence[Story], stories: Sequence[Story]) -> History:
    until = max(story.incident.end for story in over) + timedelta(microseconds=1)
    has_background = any(story.is_background for story in over)
    starts = [story.evidence[0].start for story in stories if story.is_background and has_background]
    grounds = [{each.kind for each in story.incident.evidence if not each.is_weak} for story in over]
    return History(
        max(until, history.until or until),
        history.first_day or min(starts, default=None),
        history.anomalies + grounds.count({"anomaly"}),
    )
