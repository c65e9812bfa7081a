"""Axes, which turn a time or a value into a place from 0 to 100."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from redshank.schema.wording import quantity

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_TIME_STEPS = (
    1,
    2,
    5,
    10,
    15,
    30,
    *(_MINUTE * n for n in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * n for n in (1, 2, 3, 6, 12)),
)
_MOST_TIME_TICKS = 4  # what fits on a telephone


@dataclass(frozen=True)
class TimeScale:
    first: float
    last: float

    @classmethod
    def around(cls, times: Iterable[datetime | None]) -> "TimeScale":
        seconds = [time.timestamp() for time in times if time]
        margin = max(0.02 * (max(seconds) - min(seconds)), 0.5)
        return cls(min(seconds) - margin, max(seconds) + margin)

    def place(self, time: datetime) -> float:
        return round(100 * (time.timestamp() - self.first) / (self.last - self.first), 2)

    def ticks(self) -> list[tuple[float, str]]:
        least = (self.last - self.first) / _MOST_TIME_TICKS
        step = next((step for step in _TIME_STEPS if step >= least), _DAY * math.ceil(least / _DAY))
        form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < 12 * _HOUR else "%d %b" + " %H:%M" * (step < _DAY)
        seconds = range(math.ceil(self.first / step) * step, math.floor(self.last) + 1, step)
        return [(self.place(time), f"{time:{form}}") for time in (datetime.fromtimestamp(s, UTC) for s in seconds)]


@dataclass(frozen=True)
class ValueScale:
    """From zero at the bottom, which is place 100, to a round number at the top."""

    top: float
    unit: str

    @classmethod
    def around(cls, values: Iterable[float], unit: str) -> "ValueScale":
        highest = max(0, *values) or 1
        base = _MINUTE if unit == "s" and 2 * _MINUTE < highest < 2 * _HOUR else 1
        power = base * 10 ** math.floor(math.log10(highest / base))
        return cls(next(power * n for n in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10, 12) if power * n >= highest), unit)

    def place(self, value: float) -> float:
        return round(100 - 100 * max(value, 0) / self.top, 2)

    def ticks(self) -> list[tuple[float, str]]:
        return [(self.place(value), self._label(value)) for value in (0, self.top / 2, self.top)]

    def _label(self, value: float) -> str:
        if self.unit in ("s", "B", "%"):
            return quantity(value, self.unit)
        return quantity(value) if self.top < 1e6 else quantity(value, "B").removesuffix("B").strip()
