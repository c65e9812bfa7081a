"""Readable rules for the next call."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from redshank.learn.rules.induction.covering import induce
from redshank.learn.settings import Count
from redshank.learn.traces.contract import TraceLearner, TraceTraining, Window
from redshank.learn.traces.judges.predictions import ANY, CallRules


@dataclass(kw_only=True, repr=False, eq=False)
class TraceRipper(TraceLearner):
    """Lee and Stolfo (1998): RIPPER predicts the last call of each window, and a trace scores the rules it breaks."""

    is_slow: ClassVar[bool] = True

    window: Window = 7
    passes: Annotated[int, Field(ge=0, le=16)] = 2
    max_rows: Count = 10_000  # different windows, for each program

    def fit_judge(self, training: TraceTraining) -> CallRules:
        traces = training.traces
        ends, inverse = traces.distinct(self.window)
        windows, counts = traces.windows(ends, self.window), np.bincount(inverse)
        programs = traces.programs[traces.owners[ends]]
        found = {
            each: self._rules(windows[programs == each], counts[programs == each], training)
            for each in np.unique(programs)
        }
        owners = np.repeat(list(found), [len(each) for each in found.values()]).astype(np.int32)
        rules = CallRules(self.frame, owners, np.concatenate(list(found.values())), np.empty(0, np.float32))
        met = rules.first_met(windows, programs)
        is_right = rules.windows[met, -1] == windows[:, -1]
        right, covered = (np.bincount(met, each, len(owners)) for each in (counts * is_right, counts))
        return replace(rules, confidences=((right + 1) / (covered + 2)).astype(np.float32))

    def _rules(self, windows: np.ndarray, counts: np.ndarray, training: TraceTraining) -> np.ndarray:
        if len(windows) > self.max_rows:
            training.notes.append(f"the rules are found on a sample of {self.max_rows:,} different windows")
            chosen = training.random.choice(len(windows), self.max_rows, replace=False, p=counts / counts.sum())
            windows, counts = windows[chosen], counts[chosen]
        induced = induce(windows[:, :-1], windows[:, -1], training.random, weights=counts, passes=self.passes)
        rules = np.full((len(induced.rules) + 1, self.window), ANY, np.int32)
        rules[:, -1] = [*induced.classes, induced.default]
        for rule, conditions in zip(rules, induced.rules, strict=False):
            rule[[each.column for each in conditions]] = [each.low for each in conditions]
        return rules
