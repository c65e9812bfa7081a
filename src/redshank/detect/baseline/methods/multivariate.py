"""Denning's multivariate model: the Mahalanobis distance, which sees a broken correlation."""

import numpy as np

from redshank.detect.baseline.counting.kernel import DAY
from redshank.detect.baseline.methods.levels import Levels, width_of
from redshank.detect.baseline.methods.method import Method, Verdict, Window, blame
from redshank.detect.baseline.profiles import WEEK, Profiles

_DISTANCE = 24
_RIDGE = 0.05
_PRIOR_ROWS = 20  # in which the columns are independent


class Multivariate(Method):
    """Each host has its own means and variances. Correlations are the site's, as one host has too few windows."""

    has_descriptors = True

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        width = width_of(self)
        self._levels = Levels(self, 0, WEEK)
        self._products, self._rows = self.shared("products", width, width), self.shared("rows", 1)
        self._precision = self.shared("precision", width, width)

    def judge(self, window: Window) -> Verdict:
        deviations, usual = self._levels.deviations(window)
        parts = deviations * (deviations @ self._precision)
        distances = np.sqrt(np.maximum(parts.sum(axis=1), 0))
        metrics = self.profiles.counts.shape[2]
        parts[:, :metrics] *= deviations[:, :metrics] > 0  # doing less is never the deed to report
        return Verdict(blame(distances / _DISTANCE, parts), usual)

    def learn(self, window: Window) -> None:
        deviations = self._levels.deviations(window)[0]
        self._products += deviations.T @ deviations - self._products / DAY
        self._rows += len(deviations) - self._rows / DAY
        self._levels.learn(window)

    def pass_hour(self) -> None:
        identity = np.eye(len(self._products))
        covariance = (self._products + _PRIOR_ROWS * identity) / (self._rows + _PRIOR_ROWS)
        self._precision[:] = np.linalg.inv(covariance + _RIDGE * identity)

    start_judging = pass_hour
