"""Writes news to standard output on a thread of its own, so that a slow or dead reader holds up nothing."""

import os
import select
import sys
import time
from collections.abc import Sequence
from datetime import timedelta
from threading import Condition, Thread
from typing import NamedTuple

from redshank.pipeline.watching.troubles import Troubles
from redshank.respond.formats import news
from redshank.schema.findings import Incident
from redshank.schema.severity import SEVERITIES

_TASK = "write to standard output"
_MOST_WAITING = 10_000
_RETRY_SECONDS, _PATIENCE_SECONDS = 1, 10
_MORE_PARTIES, _MORE_SEEN = 2, 10  # times as many
_INSTANT = timedelta(seconds=2)


class Size(NamedTuple):
    severity: int
    kinds: int
    parties: int
    seen: float  # the leading figure of the first evidence

    @classmethod
    def of(cls, incident: Incident) -> "Size":
        parties = max(max(each.source_count, each.target_count) for each in incident.evidence)
        seen = sum(float(each.seen) for each in incident.evidence[0].observations[:1])
        return cls(SEVERITIES.index(incident.severity), len(incident.kinds), int(parties), seen)

    def has_outgrown(self, told: "Size") -> bool:
        is_worse = self.severity > told.severity or self.kinds > told.kinds
        return is_worse or self.parties >= _MORE_PARTIES * told.parties > 0 or self.seen >= _MORE_SEEN * told.seen > 0


class Printer:
    """While it is behind, it keeps the latest version of each incident."""

    def __init__(self, format_name: str, told: dict[str, Size], troubles: Troubles) -> None:
        self._format, self._told, self._troubles = format_name, told, troubles
        self._descriptor = sys.stdout.fileno() if sys.stdout else -1  # if it was closed, 1 is now some file of ours
        self.is_kept_waiting = False  # by a reader that is slow, not dead
        self._waiting: dict[str, Incident] = {}
        self._offered: Sequence[Incident] = ()
        self._changed = Condition()
        self.lost = 0
        Thread(target=self._work, name="printer", daemon=True).start()

    @property
    def told(self) -> dict[str, Size]:
        with self._changed:
            return dict(self._told)

    def offer(self, incidents: Sequence[Incident]) -> bool:
        """All that a look reports. Returns whether there is news among it."""
        with self._changed:
            self._follow_new_ids(incidents)
            fresh = [each for each in incidents if not each.is_lead and self._is_news(each)]
            self._waiting |= {each.id: each for each in fresh}
            for oldest in list(self._waiting)[:-_MOST_WAITING]:
                self._told[oldest] = Size.of(self._waiting.pop(oldest))
                self.lost += 1
            self._told = {each.id: self._told[each.id] for each in incidents if each.id in self._told}
            self._changed.notify_all()
        return bool(fresh)

    def catch_up(self, seconds: float = _RETRY_SECONDS) -> bool:
        """Returns whether all was written in that time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, seconds)

    def _follow_new_ids(self, incidents: Sequence[Incident]) -> None:
        """Another sensor's view of the same packets begins an instant apart, and so has another id. It is no news."""
        ids = {each.id for each in incidents}
        gone = {_deed(each): each for each in self._offered if each.id in self._told and each.id not in ids}
        for each in incidents if gone else ():
            if (old := gone.get(_deed(each))) and abs(old.start - each.start) <= _INSTANT:
                self._told.setdefault(each.id, self._told[old.id])
        self._offered = incidents

    def _is_news(self, incident: Incident) -> bool:
        known = Size.of(self._waiting[incident.id]) if incident.id in self._waiting else self._told.get(incident.id)
        return known is None or Size.of(incident).has_outgrown(known)

    def _work(self) -> None:
        while True:
            with self._changed:
                incident = next(iter(self._changed.wait_for(lambda: self._waiting).values()))
                has_grown = incident.id in self._told
            text = news(incident, self._format, has_grown, os.isatty(self._descriptor))
            self._write(text.encode(errors="backslashreplace"))
            with self._changed:
                self._told[incident.id] = Size.of(incident)
                if self._waiting.get(incident.id) is incident:
                    del self._waiting[incident.id]
                self._changed.notify_all()

    def _write(self, data: bytes) -> None:
        """Goes on from the byte at which it failed, so that no line is torn."""
        while data:
            with self._troubles.guarding(_TASK):
                self.is_kept_waiting = not select.select([], [self._descriptor], [], _PATIENCE_SECONDS)[1]
                if self.is_kept_waiting:
                    raise TimeoutError("nothing is reading it")
                data = data[os.write(self._descriptor, data[: select.PIPE_BUF]) :]
            if _TASK in self._troubles:
                time.sleep(_RETRY_SECONDS)


def _deed(incident: Incident) -> tuple[str, str]:
    return incident.evidence[0].detector, incident.evidence[0].subject
