"""What the detectors and the plain methods have in common, so that one rule judges them all."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol, TypeAlias

from redshank.schema.findings import Evidence

SLACK = timedelta(minutes=5)


class PlainAlarm(NamedTuple):
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    start: datetime
    end: datetime


Alarm: TypeAlias = Evidence | PlainAlarm


class Alarms(Protocol):
    """All that one model made of one day, whatever the threshold."""

    @property
    def scored(self) -> Sequence[tuple[float, Alarm]]: ...

    def incidents(self, threshold: float) -> Sequence[Sequence[Alarm]]:
        """For each incident that is raised, its alarms that reach the threshold."""


def overlaps(alarm: Alarm, start: datetime, end: datetime) -> bool:
    return alarm.start <= end + SLACK and alarm.end >= start - SLACK
