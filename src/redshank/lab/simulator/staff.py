"""The people of an office over many days: when each is at work, and at which address."""

import numpy as np

from .office import HOUR
from .simulation import EPOCH
from .table import Array

DAY = 24 * HOUR
_ALWAYS_ON = 0.3  # the share of machines that nobody turns off
_NEWCOMERS = 0.04  # the share of people who start during the first week
_MOVES_PER_DAY = 0.01  # the chance that a machine is given a new address, which happens to it once at most
_ATTENDANCE, _WEEKEND_ATTENDANCE = 0.88, 0.03
_LONG_DAYS = 0.04


class Staff:
    """Days count from `EPOCH`. The last person is the administrator, who is there from the start and never moves."""

    def __init__(self, seed: int, count: int) -> None:
        self._seed, self._count = seed, count
        rng, settled = np.random.default_rng([seed, 1]), np.arange(count) == count - 1
        self.keenness = rng.lognormal(-0.18, 0.6, count)
        self._always_on = rng.random(count) < _ALWAYS_ON
        self._usual_arrival = rng.normal(8.6, 0.8, count)
        self._first_day = np.where((rng.random(count) < _NEWCOMERS) & ~settled, rng.integers(1, 7, count), 0)
        self._moving_day = np.where(settled, np.inf, rng.geometric(_MOVES_PER_DAY, count))

    def desks(self, day: int) -> Array:
        """Each person's place among the addresses. Those who move take the next free ones, in turn."""
        turn = np.argsort(np.argsort(self._moving_day, kind="stable"))
        return np.where(self._moving_day <= day, self._count + turn, np.arange(self._count))

    def shifts(self, day: int) -> tuple[Array, Array]:
        """Each person's arrival and departure on this date and on the next, in seconds from this day's start.

        For someone who stays away, the two are equal.
        """
        today, tomorrow = self._shift(day), self._shift(day + 1)
        arrival, departure = np.stack([today, tomorrow + 24], axis=1) * HOUR - EPOCH.hour * HOUR
        return arrival, departure

    def is_on(self, day: int, person: Array, time: Array) -> Array:
        """Whether each person's machine is running, `time` seconds into the day."""
        arrival, departure = self.shifts(day)
        at_work = ((arrival[:, person] <= time) & (time < departure[:, person])).any(axis=0)
        running: Array = at_work | (self._always_on & (self._first_day <= day))[person]
        return running

    def _shift(self, day: int) -> Array:
        """In hours from midnight."""
        rng, count = np.random.default_rng([self._seed, 2, day]), self._count
        attendance = _WEEKEND_ATTENDANCE if (EPOCH.weekday() + day) % 7 >= 5 else _ATTENDANCE
        comes = (rng.random(count) < attendance) & (self._first_day <= day)
        arrival = self._usual_arrival + rng.normal(0, 0.3, count)
        hours = rng.normal(8.5, 0.9, count) + (rng.random(count) < _LONG_DAYS) * rng.uniform(2, 8, count)
        return np.stack([arrival, arrival + hours * comes])
