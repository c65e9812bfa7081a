"""Denning's time series model: the residual of a forecast, here Holt and Winters' with a daily season."""

import numpy as np

from redshank.detect.baseline.counting.kernel import HOUR
from redshank.detect.baseline.methods.levels import Levels
from redshank.detect.baseline.methods.method import Method, Verdict, Window, tempered
from redshank.detect.baseline.profiles import WEEK, Profiles

_HOURS = 24
_DEVIATIONS = 6.5
_SEASON_RATE, _ERROR_RATE = 0.25, 0.04
_ECHO = 0.5  # of the last residual, for each hour that has passed since
_LEAST_ERROR = 0.5


class TimeSeries(Method):
    """The forecast for an hour is the same hour's level on past days, and an echo of the last residual."""

    scales = (1,)
    usual_is = "the forecast for that hour was {}"

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        width = profiles.counts.shape[2]
        self._levels = Levels(self, 1, WEEK // HOUR)
        self._season, self._days = self.column("season", _HOURS, width), self.column("days", _HOURS)
        self._residual, self._error = self.column("residual", width), self.column("squared error", width)
        self._last = self.hosts.column(f"{name} last", dtype=np.int32)

    def judge(self, window: Window) -> Verdict:
        forecast, error = self._forecast(window)
        residuals = (self._levels.of(window) - forecast) / error
        return Verdict(tempered(residuals / _DEVIATIONS), self._levels.figures(forecast))

    def learn(self, window: Window) -> None:
        slots, hour, levels = window.slots, window.tick // HOUR, self._levels.of(window)
        place = slots, hour % _HOURS
        forecast, _ = self._forecast(window)
        is_seasonal = self._days[place][:, None] > 0
        self._error[slots] += _ERROR_RATE * is_seasonal * ((levels - forecast) ** 2 - self._error[slots])
        self._residual[slots], self._last[slots] = levels - self._base(window)[0], hour
        self._days[place] += 1
        self._season[place] += np.maximum(1 / self._days[place], _SEASON_RATE)[:, None] * (levels - self._season[place])
        self._levels.learn(window)

    def _base(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """An hour that has not come round yet goes by the host's mean and deviation. Few days leave more doubt."""
        place = window.slots, window.tick // HOUR % _HOURS
        mean, deviation = self._levels.expect(window.slots)
        days = self._days[place][:, None]
        error = np.sqrt((self._error[window.slots] + _LEAST_ERROR**2) * (1 + 1 / np.maximum(days, 1)))
        return np.where(days > 0, self._season[place], mean), np.where(days > 0, error, deviation + _LEAST_ERROR)

    def _forecast(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        base, error = self._base(window)
        echo = _ECHO ** (window.tick // HOUR - self._last[window.slots])
        return base + echo[:, None] * self._residual[window.slots], error
