"""Follows the gaps between the connections of every channel, in a few numbers each.

A step is *steady* if its gap is within a factor of two of the gap before. Arrivals at random take such a step one time
in three, and people less often; a timer does so nearly always, even with 50% jitter. Missed beats and pauses cost a
step or two, and spoil no average.
"""

import math
from datetime import datetime

import polars as pl

from redshank.detect.outcomes import IS_TCP
from redshank.detect.tally import Tally

STEPS = ("events", "failed", "steps", "steady", "exact", "log_gaps", "same_size")
_SAME_BURST = 1.0  # seconds
_LATENCY = 0.75  # seconds by which the work of a check-in delays an exact timer
_RETRY_SECONDS = 130  # for how long a stack repeats one SYN
_TIMER, _CHANCE = 0.9, 0.4  # how often each takes a steady step
_STEADY, _EXACT = math.log(2), math.log(1.02)


def rhythm_sums() -> list[pl.Expr]:
    """How the rows of a tally that `follow` feeds are merged. They arrive in order of time."""
    return [pl.sum(*STEPS), pl.last("last_gap", "last_size")]


def rhythm_evidence() -> pl.Expr:
    """The log likelihood ratio of a channel's steps, for a timer against chance."""
    unsteady = pl.col("steps") - pl.col("steady")
    return pl.col("steady") * math.log(_TIMER / _CHANCE) + unsteady * math.log((1 - _TIMER) / (1 - _CHANCE))


def follow(flows: pl.DataFrame, tally: Tally, now: datetime) -> pl.DataFrame:
    """Add flows, which have a `channel`, to a tally. Returns those that began a new burst, each with its `gap`."""
    flows = flows.sort("channel", "start", maintain_order=True)
    follows = pl.col("channel") == pl.col("channel").shift()
    pause = _seconds(pl.col("start").diff())
    is_retry = IS_TCP & (pl.col("src_port") == pl.col("src_port").shift()) & (pause < _RETRY_SECONDS)
    events = flows.filter(~(follows & (is_retry | (pause < _SAME_BURST))).fill_null(False))
    before = tally.rows.select("channel", "last_gap", "last_size", last="end") if len(tally.rows) else None
    if before is None:
        events = events.with_columns(last=pl.lit(None, events.schema["start"]), last_gap=None, last_size=None)
    else:
        events = events.join(before, on="channel", how="left", maintain_order="left")

    def previous(column: str, remembered: str) -> pl.Expr:
        return pl.when(follows).then(pl.col(column).shift()).otherwise(remembered)

    gap = _seconds(pl.col("start") - previous("start", "last"))
    events = events.with_columns(gap=pl.when(gap >= _SAME_BURST).then(gap))
    change = (pl.col("gap") / previous("gap", "last_gap")).log().abs()
    is_steady = (change <= _STEADY).fill_null(False)
    is_same_size = (pl.col("size") - previous("size", "last_size")).abs() <= 0.2 * pl.col("size")
    flags = {
        "failed": ~pl.col("answered"),
        "steps": change.is_not_null(),
        "steady": is_steady,
        "exact": (change <= _EXACT) | (change * pl.col("gap") <= _LATENCY),
        "same_size": is_same_size,
    }
    steps = events.select(
        "channel",
        "start",
        *(flag.fill_null(False).cast(pl.UInt32).alias(name) for name, flag in flags.items()),
        end="start",
        events=pl.lit(1, pl.UInt32),
        log_gaps=pl.when(is_steady).then(pl.col("gap").log()).otherwise(0),
        last_gap="gap",
        last_size="size",
    )
    tally.add(steps, now)
    return events


def _seconds(span: pl.Expr) -> pl.Expr:
    return span.dt.total_microseconds() / 1e6
