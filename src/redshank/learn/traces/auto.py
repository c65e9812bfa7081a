"""The default for traces."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from redshank.learn.traces.contract import TraceLearner, TraceTraining, Window
from redshank.learn.traces.judges.language import MOST_REPERTOIRES, CallLanguage, Repertoires, repertoires_of
from redshank.learn.traces.sequences import Sequences


@dataclass(kw_only=True, repr=False, eq=False)
class TraceAuto(TraceLearner):
    """How surprising the order of the calls is, plus how far their set is from that of every normal trace."""

    window: Window = 6

    def fit_judge(self, training: TraceTraining) -> CallLanguage:
        runs = pl.concat(_runs(training.traces, width) for width in range(1, self.window + 1))
        contexts = runs.group_by(key="before").agg(followed=pl.sum("len"), kinds=pl.len())
        table = runs.drop("before").join(contexts, on="key", how="full", coalesce=True).fill_null(0).sort("key")
        counts = np.array(table.select("len", "followed", "kinds").to_numpy().T, np.float32, order="C")
        return CallLanguage(self.frame, self.window, table["key"].to_numpy(), counts, _repertoires(training))


def _runs(traces: Sequences, width: int) -> pl.DataFrame:
    """Each run of `width` calls, the run of all but its last, and how often it came."""
    runs = pl.DataFrame({"key": traces.keys(width), "before": np.roll(traces.keys(width - 1), min(width - 1, 1))})
    return runs.filter(traces.places >= width - 1).group_by("key").agg(pl.first("before"), pl.len())


def _repertoires(training: TraceTraining) -> Repertoires:
    makes, programs = repertoires_of(training.traces, training.calls)[0], training.traces.programs
    kept = pl.from_numpy(makes, orient="row").with_columns(program=programs).hash_rows().arg_unique().to_numpy()
    if len(kept) > MOST_REPERTOIRES:
        training.notes.append(f"the sets of calls are a sample of {MOST_REPERTOIRES:,}")
        one_each = np.unique(programs, return_index=True)[1]
        kept = np.union1d(one_each, training.random.choice(kept, MOST_REPERTOIRES, replace=False))
    return Repertoires(programs[kept].astype(np.int32), makes[kept])
