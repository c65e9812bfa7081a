"""Signals in each tissue, and the contexts that a population of cells makes of them (the deterministic algorithm)."""

import numpy as np
import polars as pl

from redshank.detect.immune.tissue import SLICE, TISSUE
from redshank.detect.outcomes import SECONDS
from redshank.schema.settings import DendriticCellSettings

STEP_SECONDS = 10
STEP = pl.col("start").dt.truncate(f"{STEP_SECONDS}s").alias("step")
EPISODE = (*TISSUE, "slice")
_SUPPRESSION = 2  # safe signals outweigh danger by this much
_CELLS = 10
_PACKETS_PER_FAILURE = 100  # a one-way stream is often honest, so its packets count for little

_LOST_IN_STEP = (pl.col("src_packets") - 1).clip(lower_bound=0) * STEP_SECONDS / SECONDS.clip(lower_bound=STEP_SECONDS)
FAILURES = (~pl.col("answered") * (1 + _LOST_IN_STEP / _PACKETS_PER_FAILURE)).round().cast(pl.Int64).alias("failures")
"""Attempts that were refused or got no reply, and replies that nobody asked for."""


def mature_contexts(steps: pl.DataFrame, settings: DendriticCellSettings) -> pl.DataFrame:
    """The steps of troubled episodes, each with `context`: the share of the cells that sampled it which matured.

    A cell sums both signals until they reach its own migration threshold, and is then replaced. It has matured if
    danger outweighed safety over its life. Calm is a safe signal too, so that failures at a low rate harm nobody.
    """
    bearable = settings.failures_per_second * STEP_SECONDS
    danger, safe = pl.col("failures") / bearable, (1 + pl.col("answers") / bearable) / _SUPPRESSION
    signals = steps.with_columns(SLICE, signal=danger + safe, balance=danger - _SUPPRESSION * safe)
    troubled = signals.join(signals.filter(pl.col("balance") > 0), on=EPISODE, how="semi").sort(*TISSUE, "step")
    thresholds = pl.DataFrame({"threshold": np.linspace(0, settings.migration_signal, _CELLS + 1)[1:]})
    return (
        troubled.with_columns(before=(pl.col("signal").cum_sum().shift(fill_value=0)).over(EPISODE))
        .join(thresholds, how="cross", maintain_order="left")
        .with_columns(life=pl.col("before") // pl.col("threshold"))
        .with_columns(is_mature=pl.sum("balance").over(*EPISODE, "threshold", "life") > 0)
        .group_by(*EPISODE, "step")
        .agg(pl.first("failures", "answers"), context=pl.mean("is_mature"))
    )
