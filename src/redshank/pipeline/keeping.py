"""Fills a store from one run of `analyze`."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256

from redshank.detect.engine import Engine
from redshank.detect.portrait.summaries import host_profiles
from redshank.pipeline.run import Run
from redshank.pipeline.teaching import Teacher
from redshank.respond.flow_files import publish as public_form
from redshank.respond.summary import summary_lines
from redshank.schema.findings import Incident
from redshank.schema.span import Span
from redshank.schema.stored import Sensor
from redshank.schema.tables import Batch
from redshank.schema.wording import counted, listed
from redshank.store import StoreError, open_store
from redshank.store.flows.writing import FlowWriter
from redshank.store.hosts import save_profiles
from redshank.store.publishing import publish
from redshank.store.retention import apply_retention
from redshank.store.sensors import save_sensor

_TELLING_BYTES = 4096


class Keeping:
    """Make it before the run, so that a bad store is refused at once, let it `prepare` the engine, and `finish`."""

    def __init__(self, run: Run, location: str, only: Sequence[str] = ()) -> None:
        self.store, self._run = open_store(location, run.settings.store), run
        self._origin, self._began = _origin_of(run, only), datetime.now(UTC)
        self._flows = FlowWriter(self.store, self._origin, public_form)
        self._failure: StoreError | None = None
        run.onlooker = self._add

    def prepare(self, engine: Engine) -> None:
        if lesson := Teacher(self.store).lesson(self._run.settings):
            lesson(engine)

    def finish(self, engine: Engine, found: Sequence[Incident]) -> None:
        """`found` has the leads too. Incidents are stored even if flows could not be."""
        ledger = self._run.ledger
        with self.store as store:
            with store.writing():
                since = Span().until if ledger.interrupted else None  # what was not read is not withdrawn
                done = publish(store, self._origin, engine.directory.with_names(found), since)
                save_profiles(store, self._origin, host_profiles(engine))
                save_sensor(store, self._entry(found))
            if self._failure:
                raise self._failure
            self._flows.close()
            deleted = apply_retention(store)
        added, changed = (sum(not each.is_lead for each in some) for some in (done.added, done.changed))
        news = [counted(added, "new incident"), *[f"{changed:,} changed"] * bool(changed)]
        news += [
            f"{len(gone):,} {word}" for word, gone in (("merged", done.merged), ("withdrawn", done.withdrawn)) if gone
        ]
        ledger.note(f"stored in {store.name}: {', '.join(news)}, {counted(self._flows.stored, 'new flow')}")
        if deleted.rows_for_room:
            ledger.losses["stored flows and queries deleted to keep within store.max_flow_gigabytes"] += (
                deleted.rows_for_room
            )

    def _add(self, batch: Batch) -> None:
        """A full disk must not cost the analysis, so it is reported once that is over."""
        try:
            if not self._failure:
                self._flows.add(batch)
        except StoreError as error:
            self._failure = error

    def _entry(self, found: Sequence[Incident]) -> Sensor:
        ledger = self._run.ledger
        health = {
            "records": sum(account.read for account in ledger.accounts),
            "flows": ledger.flows,
            "incidents": sum(not each.is_lead for each in found),
            "start": ledger.start,
            "end": ledger.end,
            "spending": ledger.spending and ledger.spending._asdict(),
            "summary": summary_lines(ledger),
        }
        return Sensor(
            origin=self._origin,
            kind="analyze",
            source=listed([source.account.name for source in self._run.inputs]),
            started_at=self._began,
            seen_at=datetime.now(UTC),
            is_running=False,
            health=health,
        )


def _origin_of(run: Run, only: Sequence[str]) -> str:
    """The same for a log that has since grown, and another for a new file under an old name or a narrower question."""
    heads = [
        (os.path.realpath(each.path) if each.path and each.is_file else "", each.head[:_TELLING_BYTES])
        for each in run.inputs
    ]
    return f"analyze-{sha256(ascii((sorted(heads), sorted(only), run.span)).encode()).hexdigest()[:12]}"
