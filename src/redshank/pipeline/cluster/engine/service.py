"""Watch's loop for one of several engines. The first makes the incidents, from its own evidence and the others'."""

import time
from collections.abc import Iterable
from typing import Any

from redshank.incidents.casefile import Casefile
from redshank.pipeline.cluster.broker.relay import Relay
from redshank.pipeline.cluster.engine.agreeing import disagreement, origin_of_share
from redshank.pipeline.cluster.engine.feed import BrokerRun
from redshank.pipeline.cluster.engine.reporting import report_on_merging, report_on_sensors, wrong_clocks
from redshank.pipeline.watching.case import Case, Look
from redshank.pipeline.watching.reader import Mark
from redshank.pipeline.watching.saving.checkpoints import Snapshot
from redshank.pipeline.watching.service import Service
from redshank.schema.findings import Evidence
from redshank.schema.tables import Batch
from redshank.store import Store
from redshank.store.sensors import find_sensor
from redshank.store.shares import Progress, hand_in, last_progress, news_for

_MOST_UNSENT = 20_000


class _Sharing(Service):
    """After a restart it publishes nothing until it has read as far as before, so no incident is taken back."""

    run: BrokerRun

    def __init__(self, store: Store, team: str, marks: dict[str, str], *parts: Any) -> None:
        super().__init__(*parts)
        self._store, self._team, self._share = store, team, self.run.share
        self.marks = marks
        self._earlier = last_progress(store, team, *self._share)
        self._reached = 0

    def _pause_at(self, mark: Mark) -> None:
        self._reached = mark.position["changed_at"] if mark.position else self._reached
        report_on_merging(self.run.feed.merger.counts["overlap"], mark.interim, self.run.ledger)
        if mark.is_last:
            self.run.count_waiting(mark.interim)
        super()._pause_at(mark)

    def _look(self, unsettled: list[Batch]) -> Look | None:
        return None if self._earlier and self._reached < self._earlier.reached else super()._look(unsettled)

    def _snapshot(self, mark: Mark, unsettled: list[Batch]) -> Snapshot:
        return super()._snapshot(mark, [])  # the position has those rows

    def _hand_in(self, settled: Iterable[Evidence] = (), unsettled: Iterable[Evidence] = ()) -> None:
        engine = self._case.engine
        progress = Progress(self._reached, engine.panes, engine.now)
        hand_in(self._store, self._team, *self._share, progress, tuple(settled), tuple(unsettled))


class Leader(_Sharing):
    """The first share, or the only one. It stores the flows, and publishes."""

    def __init__(
        self, store: Store, team: str, marks: dict[str, str], run: BrokerRun, case: Case, saved: Snapshot, *parts: Any
    ) -> None:
        super().__init__(store, team, marks, run, case, saved, *parts)
        self._feed, self._relay = run.feed, Relay(run.access, store)
        self._heard = self._last_read = (saved.bookmark.position or {}).get("heard", 0)
        self._open: dict[int, tuple[Evidence, ...]] = {}
        self._goals = dict.fromkeys(range(2, self._share.of + 1), (1, time.monotonic()))  # and since when
        self._others: dict[int, int] = {}  # how far each has read
        self._has_listened = self._share.of == 1

    def _pause_at(self, mark: Mark) -> None:
        if self._share.of > 1:
            with self.troubles.guarding("hear from the other engines"):
                self._listen()
                self._note_stragglers()
                self._note_disagreements()
        if mark.position:
            report_on_sensors(mark.position, self.run.settings.watch.grace_seconds, self.worries, self.run.ledger)
            with self.worries.guarding("pass word between the sensors and the console"):
                self._relay.pass_on(self._feed.heartbeats, wrong_clocks(mark.position))
        super()._pause_at(mark._replace(position=mark.position and mark.position | {"heard": self._heard}))

    def _listen(self) -> None:
        for report in news_for(self._store, self._team, self._share.of, self._last_read, not self._has_listened):
            if report.is_settled:
                for evidence in report.evidence:
                    self._case.casefile.add(evidence)
                self._heard, self._saved_panes = report.id, None
            else:
                self._open[report.share], self._others[report.share] = report.evidence, report.reached
            self._last_read, self._is_unseen = max(self._last_read, report.id), True
        self._has_listened = True

    def _note_stragglers(self) -> None:
        for number, (goal, since) in self._goals.items():
            if self._others.get(number, 0) >= min(goal, self._reached):
                self._goals[number] = goal, since = max(self._reached, 1), time.monotonic()
            is_late = time.monotonic() - since > self.run.settings.watch.grace_seconds
            cause = "it is stopped or behind, so its part of the traffic is not judged yet"
            self.worries.report(f"hear from engine {number}/{self._share.of}", cause * is_late)

    def _note_disagreements(self) -> None:
        for number in self._goals:
            other = find_sensor(self._store, origin_of_share(self._team, number))
            self.worries.report(f"agree with engine {number}/{self._share.of}", disagreement(self.marks, other))

    def _look(self, unsettled: list[Batch]) -> Look | None:
        return super()._look(unsettled) if self._has_listened else None

    def _judge(self, unsettled: list[Batch]) -> Look:
        look = self._case.look(unsettled, [each for _, some in sorted(self._open.items()) for each in some])
        with self.troubles.guarding("store how far the stream is read"):
            self._hand_in()
        return look


class Follower(_Sharing):
    """Any other share. It keeps evidence only until the store has it."""

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._case.casefile = _Unsent(self._case.casefile)
        self._forget_what_was_sent()

    def _take(self, batch: Batch, is_settled: bool) -> None:
        self._is_unseen = self._is_unsaved = True
        panes = self._case.engine.panes
        self._case.add(batch)
        if self._case.engine.panes != panes:
            self._forget_what_was_sent()

    def _forget_what_was_sent(self) -> None:
        """Before a crash, which came before the checkpoint."""
        engine = self._case.engine
        if self._earlier and (engine.panes, engine.now) == (self._earlier.panes, self._earlier.now):
            self._case.casefile = _Unsent()

    def _judge(self, unsettled: list[Batch]) -> Look:
        evidence, look = self._case.glance(unsettled)
        settled = list(self._case.casefile)
        self._hand_in(settled, evidence)
        if settled:
            self._case.casefile, self._saved_panes = _Unsent(), None
        return look


class _Unsent(Casefile):
    """Which report outdates which is for the leader's casefile to say, unless the store is away for very long."""

    _added = 0

    def add(self, evidence: Evidence) -> None:
        self._added += 1
        if self._added > _MOST_UNSENT:
            super().add(evidence)
        else:
            self._subjects.setdefault((evidence.detector, evidence.subject), []).append(evidence)
