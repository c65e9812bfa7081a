"""Where the marks of each picture go, in percent of its width and height."""

import math
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from redshank.respond.report.scales import TimeScale, ValueScale
from redshank.schema.findings import Evidence, Incident, Observation
from redshank.schema.ledger import Ledger

_THINNEST_BAR, _WIDEST_BAR = 1.2, 4.0


class Plot(NamedTuple):
    across: TimeScale
    up: ValueScale
    marks: list[tuple[float, float]]
    bar_width: float


class Comparison(NamedTuple):
    observation: Observation
    seen: float
    usual: float


def plot(evidence: Evidence) -> Plot | None:
    chart = evidence.chart
    if chart is None:
        return None
    points = [(time, value) for time, value in zip(chart.times, chart.values, strict=True) if _is_number(value)]
    if not points:
        return None
    across = TimeScale.around(time for time, _ in points)
    up = ValueScale.around([chart.usual or 0, *(value for _, value in points)], chart.unit)
    marks = [(across.place(time), up.place(value)) for time, value in sorted(points)]
    gap = min((right - left for (left, _), (right, _) in pairwise(marks)), default=math.inf)
    return Plot(across, up, marks, round(min(max(0.8 * gap, _THINNEST_BAR), _WIDEST_BAR), 2))


def comparisons(evidence: Evidence) -> list[Comparison]:
    return [
        Comparison(each, *(round(100 * max(value, 0) / longest, 2) for value in (each.seen, each.usual)))
        for each in evidence.observations
        if each.usual is not None and (longest := max(each.seen, each.usual)) > 0
    ]


def whole_period(incidents: Iterable[Incident], ledger: Ledger) -> TimeScale:
    times: list[datetime | None] = [time for incident in incidents for time in (incident.start, incident.end)]
    return TimeScale.around([ledger.start, ledger.end, *times])


def _is_number(value: float | None) -> bool:
    """A chart comes from a column, which can hold nulls."""
    return value is not None and math.isfinite(value)
