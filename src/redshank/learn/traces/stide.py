"""Sequence time-delay embedding."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from redshank.learn.traces.contract import TraceLearner, TraceTraining, Window
from redshank.learn.traces.judges.windows import KnownWindows


@dataclass(kw_only=True, repr=False, eq=False)
class Stide(TraceLearner):
    """Forrest et al. (1996). A trace scores the share of its windows that no normal trace had."""

    window: Window = 6

    def fit_judge(self, training: TraceTraining) -> KnownWindows:
        keys = [pl.Series(training.traces.keys(width)).unique() for width in range(1, self.window + 1)]
        return KnownWindows(self.frame, self.window, np.unique(np.concatenate(keys)))
