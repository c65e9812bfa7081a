"""Denning's mean and standard deviation model: a metric above its confidence interval."""

from redshank.detect.baseline.counting.kernel import SPANS
from redshank.detect.baseline.methods.levels import Levels
from redshank.detect.baseline.methods.method import Method, Verdict, Window, tempered
from redshank.detect.baseline.profiles import WEEK, Profiles

_DEVIATIONS = 10


class MeanStd(Method):
    scales = (0, 1)

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        self._levels = [Levels(self, scale, WEEK // SPANS[scale]) for scale in self.scales]

    def judge(self, window: Window) -> Verdict:
        deviations, usual = self._levels[window.scale].deviations(window)
        return Verdict(tempered(deviations / _DEVIATIONS), usual)

    def learn(self, window: Window) -> None:
        is_active = window.values.any(axis=1)
        self._levels[window.scale].learn(
            window._replace(slots=window.slots[is_active], values=window.values[is_active])
        )
