"""One pass over unlabelled traffic that gives a sample of its flows, and the site's baseline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from redshank.detect.baseline.counting.kernel import TICK_SECONDS
from redshank.detect.baseline.detector import Baseline
from redshank.detect.baseline.saving import state_of
from redshank.detect.engine import Engine
from redshank.detect.model_habits import habits_state
from redshank.detect.registry import choose_detectors
from redshank.detect.site_saving import site_state
from redshank.learn.model import Model
from redshank.learn.state import State
from redshank.pipeline.analysis import incidents_in
from redshank.pipeline.datasets import flows_of, keep_only
from redshank.pipeline.run import Run
from redshank.pipeline.sorting import is_traffic
from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.tables import Batch
from redshank.schema.wording import counted, duration, listed, period
from redshank.sources.formats import refuse_if_unread
from redshank.sources.inputs import Input

MOST_FLOWS = 300_000


def train_baseline(run: Run) -> State:
    traffic = [source for source in run.inputs if is_traffic(source, needs_flows=True)]
    cause = "a baseline is learnt from captures or flow logs, with addresses and times, and this is neither"
    if not traffic:
        raise FileError(run.inputs[0].account.name, cause)
    keep_only(run, run.inputs, traffic, cause)
    learnt = learn_baseline(run, run.read(traffic))
    if isinstance(learnt, str):
        refuse_if_unread(run.ledger.accounts)
        raise FileError(listed([source.account.name for source in traffic]), learnt)
    return learnt


def learn_baseline(run: Run, batches: Iterator[Batch]) -> State | str:
    """What the baseline knows after these batches, or why it knows nothing."""
    engine = Engine(choose_detectors(["baseline"]), run.settings, Ledger())
    incidents = incidents_in(batches, engine, run)
    baseline = next(each for each in engine.detectors if isinstance(each, Baseline))
    profiles, site = baseline.profiles, engine.site
    run.ledger.home = str(site.home)
    if not (site.start and site.end and profiles.hosts.size):
        return "no host of the home network is in it; name the network with --home-net"
    if not profiles.learnt_at:
        seen, needed = min(profiles.watched * TICK_SECONDS, site.seconds), 3600 * run.settings.baseline.learning_hours
        return f"it is too short to learn from: it has {duration(seen)} of traffic, and {duration(needed)} are needed"
    if profiles.hosts.refused:
        run.ledger.note(f"the baseline is full at {counted(profiles.hosts.size, 'host')}, and leaves out the rest")
    if profiles.late:
        run.ledger.losses["flows left out of the baseline, as they came over an hour out of order"] += profiles.late
    about = {
        "hosts": len(profiles.hosts.slots),
        "seconds": round(min(profiles.watched * TICK_SECONDS, site.seconds)),
        "anomalies": sum(not incident.is_lead for incident in incidents),
        "period": period(site.start, site.end),
    }
    return State.of(about, {}) | state_of(baseline) | site_state(site)


class TrafficSample:
    """Keeps the flows with the lowest draws, in their order. The sample does not depend on the size of the batches."""

    def __init__(self, seed: int, wants_baseline: bool, most: int = MOST_FLOWS) -> None:
        self._baseline: State | None = None
        self._random, self._wants_baseline, self._most = np.random.default_rng(seed), wants_baseline, most
        self._parts: list[pl.DataFrame] = []
        self._seen, self._highest = 0, 1.0

    def read(self, run: Run, inputs: Sequence[Input]) -> Iterable[pl.DataFrame]:
        batches = self._sampling(run.read(inputs))
        if self._wants_baseline:
            self._learn(run, batches)
        for _ in batches:
            continue
        if self._seen > self._most:
            run.ledger.note(f"the flow model learns from a random {self._most:,} of the {self._seen:,} flows")
        return [self._thinned().drop("draw")] if self._seen else []

    def with_baseline(self, model: Model) -> Model:
        if self._baseline is None:
            return model
        return replace(model, baseline=self._baseline | habits_state(model, self._thinned()))

    def _learn(self, run: Run, batches: Iterator[Batch]) -> None:
        learnt = learn_baseline(run, batches)
        if isinstance(learnt, str):
            run.ledger.note(f"this traffic gives no baseline, as {learnt}")
        else:
            self._baseline = learnt

    def _sampling(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            for flows in flows_of([batch]):
                self._seen += len(flows)
                drawn = flows.with_columns(draw=self._random.random(len(flows)))
                self._parts.append(drawn.filter(pl.col("draw") <= self._highest))
                if sum(map(len, self._parts)) > 1.5 * self._most:
                    self._parts = [self._thinned()]
            yield batch

    def _thinned(self) -> pl.DataFrame:
        flows = pl.concat(self._parts)
        if len(flows) > self._most:
            self._highest = float(np.partition(flows["draw"].to_numpy(), self._most - 1)[self._most - 1])
        return flows.filter(pl.col("draw") <= self._highest)
