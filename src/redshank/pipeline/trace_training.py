"""From inputs of system calls to a fitted model, and from that to a score file."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from redshank.detect.hosts.users import learn_users
from redshank.learn.state import State
from redshank.learn.traces.model import NORMAL, TraceModel
from redshank.pipeline.run import Run
from redshank.respond.flow_files import table_writer
from redshank.schema.errors import DataError, FileError
from redshank.schema.ledger import Ledger
from redshank.schema.wording import counted, listed
from redshank.sources.calls import read_traces, trace_format
from redshank.sources.formats import recognise
from redshank.sources.inputs import Input
from redshank.sources.text.lines import why_unrecognised

if TYPE_CHECKING:
    from redshank.learn.traces.contract import TraceLearner

_SCORE_COLUMNS = ("name", "program", "new_program", "calls", "score", "alarm", "predicted")


@dataclass(frozen=True)
class TraceSet:
    name: str
    calls: pl.DataFrame  # `trace`, `program` and `call`, sorted by `trace`
    traces: pl.DataFrame  # as `read_traces` gives them
    users: State | None = None  # the habits of login users, in the traces that are no attacks

    @classmethod
    def read(cls, inputs: Sequence[Input], ledger: Ledger | None = None, time_zone: str = "UTC") -> "TraceSet":
        calls, traces = read_traces(inputs, ledger)
        if ledger:
            ledger.calls = len(calls)
        paths = (Path(source.account.name) for source in inputs if trace_format(source))
        names = [path.parent.name or "." for path in paths] if len(inputs) > 3 else [path.name for path in paths]
        attacks = traces.filter(pl.col("label") != NORMAL)
        users = learn_users(calls.join(attacks, on="trace", how="anti", maintain_order="left"), time_zone)
        return cls(listed(list(dict.fromkeys(names)), most=3), calls.select("trace", "program", "call"), traces, users)

    @property
    def is_attack(self) -> np.ndarray:
        return (self.traces["label"] != NORMAL).fill_null(value=False).to_numpy()

    def only(self, chosen: np.ndarray) -> "TraceSet":
        """By a mask, or by numbers in rising order."""
        traces = self.traces[np.arange(len(self.traces))[chosen]]
        return replace(self, calls=self.calls.filter(pl.col("trace").is_in(traces["trace"].implode())), traces=traces)

    def then(self, other: "TraceSet") -> "TraceSet":
        later = pl.col("trace") + self.traces["trace"][-1] + 1
        calls, traces = other.calls.with_columns(later), other.traces.with_columns(later)
        return TraceSet(f"{self.name}, then {other.name}", self.calls.vstack(calls), self.traces.vstack(traces))


def holds_traces(inputs: Sequence[Input], is_wanted: bool = False) -> bool:
    """Traces that merely lie in a folder of traffic, or of mostly other files, are passed over unless wanted."""
    traces, others = ([source for source in inputs if bool(trace_format(source)) is kind] for kind in (True, False))
    if not traces:
        return False
    if is_wanted or not all(source.in_folder for source in traces):
        return True
    return len(traces) >= len(others) and not any(map(recognise, others))


def configure_for_traces(
    detector: str, false_alarm_rate: float | None, settings: Mapping[str, object], seed: int
) -> "TraceLearner":
    from redshank.learn.registry import make_trace_detector  # these need scikit-learn, and scoring does not
    from redshank.learn.settings import checked_settings
    from redshank.pipeline.training import refuse_own_options

    refuse_own_options(settings)
    learner = make_trace_detector(detector, **settings, false_alarm_rate=false_alarm_rate, random_state=seed)
    checked_settings(learner)
    return learner


def train_on_traces(
    given: TraceSet,
    detector: str = "auto",
    false_alarm_rate: float | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
) -> TraceModel:
    """Traces without a label count as normal, and attacks are left out."""
    learner = configure_for_traces(detector, false_alarm_rate, settings or {}, seed)
    normal = given.only(~given.is_attack)
    if normal.traces.is_empty():
        raise DataError(
            f"{given.name}: by the name of their folder all its traces are attacks, and it takes normal ones"
        )
    try:
        model = learner.fit(normal.calls).model_
    except DataError as error:
        raise DataError(f"{given.name}: {error}") from None
    digest = hashlib.sha256(normal.calls.write_csv().encode()).hexdigest()
    data = {"name": given.name, "traces": len(normal.traces), "calls": len(normal.calls), "sha256": digest}
    return replace(model, about={**model.about, "data": data}, users=given.users)


def write_trace_scores(model: TraceModel, run: Run, path: Path) -> Counter[str | None]:
    """Returns how often each class was predicted."""
    if not holds_traces(run.inputs, is_wanted=True):
        cause = why_unrecognised(run.inputs[0], "the model judges system-call traces, and this is none")
        raise FileError(run.inputs[0].account.name, cause)
    given = TraceSet.read(run.inputs, run.ledger)
    try:
        scores = model.score(given.calls).with_columns(given.traces["name"]).select(_SCORE_COLUMNS)
    except DataError as error:
        raise FileError(given.name, str(error)) from None
    if new := scores.filter("new_program")["program"].unique(maintain_order=True).to_list():
        how = "judged by the calls of all programs together"
        run.ledger.note(f"the model never saw {counted(len(new), 'program')}, {how}: {listed(new, most=8)}")
    with table_writer(path, scores.schema) as append:
        append(scores)
    run.ledger.interrupted = run.stop.is_set()
    return Counter(dict(scores["predicted"].value_counts().iter_rows()))
