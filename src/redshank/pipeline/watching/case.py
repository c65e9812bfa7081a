"""All that a watch knows: the engine and its evidence, and the look that turns them into incidents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import polars as pl

from redshank.detect.engine import Engine
from redshank.incidents.casefile import Casefile
from redshank.incidents.telling import Story, tell_stories
from redshank.pipeline.analysis import admissible
from redshank.pipeline.watching.anatomy import copy_engine
from redshank.pipeline.watching.retiring import History, Retirement, plan_retirement
from redshank.schema.findings import Evidence, Incident
from redshank.schema.ledger import Ledger
from redshank.schema.settings import Settings
from redshank.schema.span import Span
from redshank.schema.tables import CLOCKS, Batch


class Look(NamedTuple):
    """What `analyze` would report if the input ended here."""

    incidents: list[Incident]  # and leads
    since: datetime  # a stored incident that ended earlier is history, and any other that is not here is gone
    engine: Engine  # finished, and nobody else's
    ledger: Ledger
    retirement: Retirement
    flows: list[pl.DataFrame]  # of the open pane, and those that are still open
    stories: list[Story]


@dataclass
class Case:
    engine: Engine
    settings: Settings
    casefile: Casefile = field(default_factory=Casefile)
    history: History = field(default_factory=History)
    first: datetime = field(default_factory=lambda: Span().until)  # the earliest row of all

    def add(self, batch: Batch) -> None:
        self._note_start(batch)
        for evidence in self.engine.add(batch):
            self.casefile.add(evidence)

    def copy(self) -> "Case":
        return Case(copy_engine(self.engine, Ledger()), self.settings, self.casefile.copy(), self.history, self.first)

    def glance(self, unsettled: Sequence[Batch]) -> tuple[list[Evidence], Look]:
        """The evidence in the open panes, and a look that has made no incidents of it."""
        open_rows = self.engine.open_rows()  # also joins each pane's parts once, and not in every copy
        engine = copy_engine(self.engine, ledger := Ledger())
        evidence = list(engine.run(map(self._note_start, unsettled)))
        flows = [batch["flows"] for batch in (open_rows, *unsettled) if "flows" in batch]
        since = max(self.first, self.history.until or self.first)
        return evidence, Look([], since, engine, ledger, Retirement([], self.history), flows, [])

    def look(self, unsettled: Sequence[Batch], shared: Sequence[Evidence] = ()) -> Look:
        """`shared` is what other engines have found in their open panes."""
        own, look = self.glance(unsettled)
        engine, ledger, casefile, history = look.engine, look.ledger, self.casefile.copy(), self.history
        for evidence in (*own, *shared):
            casefile.add(evidence)
        kept, site = admissible(casefile, engine, self.settings, ledger), engine.site
        stories = tell_stories(kept, self.settings.incidents, site.is_exposed, history.first_day)
        incidents = engine.directory.with_names([story.incident for story in stories])
        if spending := site.budget.spent_on(incidents, site.watched_seconds):
            ledger.spending = spending._replace(incidents=spending.incidents + history.anomalies)
        retirement = plan_retirement(self.casefile, stories, self.engine.now, history, self.settings)
        return look._replace(incidents=incidents, retirement=retirement, stories=stories)

    def retire(self, retirement: Retirement) -> None:
        """As the last look planned, once that is stored."""
        self.casefile.remove(retirement.evidence)
        self.history = retirement.history

    def _note_start(self, batch: Batch) -> Batch:
        for table, rows in batch.items():
            earliest = rows["start" if "start" in rows.columns else CLOCKS[table]].min()
            self.first = min(self.first, earliest) if isinstance(earliest, datetime) else self.first
        return batch
