"""Follows the gaps between the connections of every channel, in a few numbers each.

A step is *steady* if its gap is within a factor of two of the gap before. Arrivals at random take such a step one time
in three, and people less often; a timer does so nearly always, even with 50% jitter. Missed beats and pauses cost a
step or two, and spoil no average.
"""

import math

import numpy as np
import polars as pl

from redshank.detect.outcomes import IS_TCP
from redshank.detect.rhythm.stepping import CHANNEL_STATE, WAYS, find_busy, take_steps
from redshank.schema.protocols import SECOND
from redshank.schema.settings import WindowSettings
from redshank.schema.tables import TIME

STEPS = ("events", "failed", "steps", "steady", "exact", "log_gaps", "same_size")
_TIMER, _CHANCE = 0.9, 0.4  # how often each takes a steady step


def rhythm_evidence() -> pl.Expr:
    """The log likelihood ratio of a channel's steps, for a timer against chance."""
    unsteady = pl.col("steps") - pl.col("steady")
    return pl.col("steady") * math.log(_TIMER / _CHANCE) + unsteady * math.log((1 - _TIMER) / (1 - _CHANCE))


class Rhythms:
    """A fixed table of channels. Where it is crowded, those that have shown the least rhythm give way."""

    def __init__(self, settings: WindowSettings) -> None:
        self._channels = np.zeros(max(1, settings.max_state_rows // WAYS) * WAYS, CHANNEL_STATE)
        self._memory = int(settings.memory_hours * 3600 * SECOND)
        self.evicted = 0

    def follow(self, flows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Take in flows that have a `channel` and a `size`.

        Returns the channels among them that have had a few steady or failed steps, with their `start` and STEPS; and
        those of their flows that began a new burst, each with its `gap`.
        """
        attempt = pl.when(IS_TCP).then("src_port")  # a stack repeats an unanswered SYN from the same port
        columns = (
            pl.col("channel").reinterpret(signed=True),
            pl.col("start").dt.epoch("us"),
            attempt,
            "size",
            "answered",
        )
        rows = flows.select(columns).cast(pl.Int64).fill_null(-1).to_numpy(order="c", writable=True)
        order = np.argsort(rows[:, 1], kind="stable")
        gaps, slots = np.empty(len(rows)), np.empty(len(rows), np.int64)
        self.evicted += take_steps(rows, order, self._channels, self._memory, gaps, slots)
        find_busy(rows, self._channels, slots)
        chosen = order[slots[order] >= 0]
        states = self._channels[np.unique(slots[chosen])]
        channels = pl.DataFrame({name: states[name].copy() for name in ("channel", "start", *STEPS)})
        channels = channels.with_columns(pl.col("channel").reinterpret(signed=False), pl.col("start").cast(TIME))
        return channels, flows[chosen].with_columns(gap=pl.Series(gaps[chosen], nan_to_null=True))
