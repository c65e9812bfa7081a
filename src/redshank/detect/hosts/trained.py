"""Judges traces by a saved model, and points at the calls that surprised it most."""

import math
from datetime import datetime
from typing import TYPE_CHECKING

import polars as pl

from redshank.detect.detector import AT_MOST_A_LEAD, LEAD_RATIO, Finding
from redshank.detect.hosts.detector import ABOUT, SHOWN_CALLS, HostDetector, process_name, process_phrase, run_phrase
from redshank.detect.site import Site
from redshank.schema.findings import Evidence, Observation
from redshank.schema.settings import Settings
from redshank.schema.wording import counted

if TYPE_CHECKING:
    from redshank.learn.traces.model import TraceModel

_CONTEXT = 200  # calls of a trace that are judged again with those in the next pane
_MARGIN = 0.15  # for each tenfold of traces judged
_LEAST_THRESHOLD = 0.01
_NEW_PROGRAM = 1.2  # the most that is made of a program that the model has no profile of


class TrainedTraces(HostDetector):
    """Each alarm is at least a lead. Among many traces some are bound to be false, so an incident takes a margin."""

    name = "trace-model"

    def __init__(self, settings: Settings, site: Site, model: "TraceModel") -> None:
        super().__init__(settings, site)
        self._model = model
        self._tails: list[pl.DataFrame] = []
        self._traces = self._of_new_programs = 0

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        pane = pane.select("trace", "time", "call", *ABOUT)
        is_going_on = pl.col("trace").is_in(pane["trace"].implode())
        calls = pl.concat([*(each.filter(is_going_on) for each in self._tails), pane])
        scores = self._model.score(calls)
        self._count(scores)
        latest = calls.filter(pl.int_range(pl.len(), 0, -1).over("trace") <= _CONTEXT)
        tails = pl.concat([*(each.filter(~is_going_on) for each in self._tails), latest])
        self._tails = [tails.tail(self.settings.windows.pane_rows)]  # most of them ended long ago
        alarms = scores.filter("alarm").drop("program")
        if alarms.is_empty():
            return None
        margin = 1 + _MARGIN * math.log10(self._traces)
        excess = (pl.col("score") / pl.col("threshold").clip(_LEAST_THRESHOLD)).clip(1) / margin
        ratio = pl.when(excess < 1).then(excess.clip(LEAD_RATIO, AT_MOST_A_LEAD)).otherwise(excess.clip(1, 9))
        runs = self._strangest_runs(calls.join(alarms, on="trace", how="semi", maintain_order="left"))
        return alarms.join(runs, on="trace", maintain_order="left").with_columns(
            ratio=pl.when("new_program").then(ratio.clip(0, _NEW_PROGRAM)).otherwise(ratio), example=process_name()
        )

    def _count(self, scores: pl.DataFrame) -> None:
        for tails in self._tails:
            scores = scores.join(tails, on="trace", how="anti")
        self._traces += len(scores)
        self._of_new_programs += int(scores["new_program"].sum())

    def _strangest_runs(self, calls: pl.DataFrame) -> pl.DataFrame:
        """From the first surprise in the stretch that has the most, with the few calls that led up to it."""
        surprise, step = pl.col("surprise"), pl.int_range(pl.len())
        ahead = surprise.reverse().rolling_sum(SHOWN_CALLS, min_samples=1).reverse()
        start = pl.when(surprise >= surprise.mean()).then(ahead).arg_max().cast(pl.Int64) - 2
        calls = calls.with_columns(self._model.surprise(calls))
        calls = calls.with_columns(step=step.over("trace"), first=start.clip(0).over("trace"))
        shown = calls.filter((pl.col("step") - pl.col("first")).is_between(0, SHOWN_CALLS - 1))
        return shown.group_by("trace").agg(
            pl.first(*ABOUT, "first"), start=pl.min("time"), end=pl.max("time"), run="call"
        )

    def explain(self, finding: Finding) -> Evidence:
        profile = "all the programs in the model, which lacks this one" if finding["new_program"] else "its training"
        return self.evidence(
            finding,
            action=f"had {finding['program'] or 'a process'} make system calls unlike those in training",
            summary=f"{process_phrase(finding)}: a score of {finding['score']:.3g} "
            f"over {counted(finding['calls'], 'call')} against {profile}, "
            f"where the threshold is {finding['threshold']:.3g}. "
            f"The strangest run: {run_phrase(finding['run'])}",
            observations=(Observation("score of the trace", finding["score"], "", finding["threshold"]),),
        )

    @property
    def caveat(self) -> str | None:
        if not self._traces:
            return "the model judges system calls, and this input has none"
        if self._of_new_programs:
            return f"{self._of_new_programs:,} of {counted(self._traces, 'trace')} ran programs that the model lacks"
        return None
