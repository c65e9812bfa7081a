"""Holds flows until their time has surely passed, and then deals them out into windows."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from redshank.detect.backbone.sketching import Array
from redshank.detect.backbone.window import TICKS, TICKS_PER_BIN, Flows, Window
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS

_LATE_MICROSECONDS = 900 * 10**6  # by which a flow may trail those that ended after it
_LONGEST_TICKS = TICKS // 2  # of a longer flow only the end is counted, at the flow's mean rate
_HELD_TABLES = 5  # times `max_state_rows`
_CLOCK_ROWS = 15


class Binner:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._most_held = settings.backbone, _HELD_TABLES * settings.windows.max_state_rows
        self.tick = max(round(settings.backbone.bin_seconds * 1e6 / TICKS_PER_BIN), 1)  # microseconds
        self.late = 0  # flows that came after all their time had been judged
        self._held: list[pl.DataFrame] = []
        self._open: int | None = None  # the first tick of the first window that has not been dealt

    def add(self, pane: pl.DataFrame) -> Iterator[Window]:
        flows = pane.select(
            *ENDPOINTS,
            "start",
            "end",
            "stray",
            "answered",
            packets=(pl.col("src_packets") + pl.col("dst_packets")).clip(1, 1 << 40),
            first=pl.col("start").dt.epoch("us") // self.tick,
            last=pl.max_horizontal("start", "end").dt.epoch("us") // self.tick,
        )
        if self._open is not None:
            flows = flows.filter(pl.col("last") >= self._open)
            self.late += len(pane) - len(flows)
        self._held.append(flows)
        # Starts keep time whether a log is in order of start or of end, and a median shrugs off a wild one.
        clock = int(np.median(pane["start"].tail(_CLOCK_ROWS).dt.epoch("us").to_numpy()))
        until = (clock - _LATE_MICROSECONDS) // self.tick - _LONGEST_TICKS
        if (surplus := sum(map(len, self._held)) - self._most_held) > 0:
            ends = pl.concat(each["last"] for each in self._held).to_numpy()
            until = max(until, int(np.partition(ends, surplus)[surplus]) + TICKS)
        return self._deal(until, is_final=False)

    def flush(self) -> Iterator[Window]:
        ends = [int(each["last"].to_numpy().max()) for each in self._held if len(each)]
        return self._deal(max(ends) + 1, is_final=True) if ends else iter(())

    def _deal(self, until: int, is_final: bool) -> Iterator[Window]:
        held = pl.concat(self._held)
        since = pl.max_horizontal("first", pl.col("last") - _LONGEST_TICKS + 1)
        opening = held.select(since.min()).item() if self._open is None else self._open
        if not is_final:
            until -= (until - opening) % TICKS
        if until > opening:
            self._held, self._open = [held.filter(pl.col("last") >= until)], until
            due = held.with_columns(since=since.clip(lower_bound=opening)).filter(pl.col("since") < until)
            if len(due):
                yield from _windows(Flows(due, self._settings), opening, until)


def _windows(flows: Flows, opening: int, until: int) -> Iterator[Window]:
    """Those that hold anything."""
    rows, ticks, packets, opens = _pieces(flows.frame, until)
    numbers, ticks = np.divmod(ticks - opening, TICKS)
    order = np.argsort(numbers.astype(np.min_scalar_type(numbers.max(initial=0))), kind="stable")
    for part in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else ():
        first = opening + int(numbers[part[0]]) * TICKS
        yield Window(flows, first, min(TICKS, until - first), rows[part], ticks[part], packets[part], opens[part])


def _pieces(flows: pl.DataFrame, until: int) -> tuple[Array, ...]:
    """Spread each flow's packets evenly over its ticks. Whole numbers add up the same in any order."""
    first, last, since, packets = (flows[name].to_numpy() for name in ("first", "last", "since", "packets"))
    counts = np.minimum(last + 1, until) - since
    rows = np.repeat(np.arange(len(flows)), counts)
    ticks = np.arange(len(rows)) + np.repeat(since - (np.cumsum(counts) - counts), counts)
    age, rate = ticks - first[rows], (packets / (last - first + 1))[rows]
    shares = np.ceil(rate * (age + 1) - 1e-6) - np.ceil(rate * age - 1e-6)
    kept = np.flatnonzero((shares > 0) | (age == 0))
    return rows[kept], ticks[kept], shares[kept], age[kept] == 0
