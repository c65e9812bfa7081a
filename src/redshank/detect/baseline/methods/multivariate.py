"""Denning's multivariate model: the Mahalanobis distance, which sees a broken correlation."""

import numpy as np

from redshank.detect.baseline.counting.kernel import DAY
from redshank.detect.baseline.methods.levels import Levels, width_of
from redshank.detect.baseline.methods.method import Method, Verdict, Window, blame, tempered
from redshank.detect.baseline.profiles import WEEK, Profiles

_DISTANCE = 14
_MOST_LACK = 3  # deviations: a host that only goes quiet is no intruder
_RIDGE = 0.01
_PRIOR_ROWS = 20  # in which the columns are independent


class Multivariate(Method):
    """Each host has its own means and variances. Correlations are the site's, as one host has too few windows."""

    has_descriptors = True
    usual_is = "the other figures of that time would go with {}"

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        width = width_of(self)
        self._levels = Levels(self, 0, WEEK)
        self._products, self._rows = self.shared("products", width, width), self.shared("rows", 1)
        self._precision = self.shared("precision", width, width)

    def judge(self, window: Window) -> Verdict:
        """The blame goes to the column that lies furthest above what the others predict."""
        deviations, weights = self._deviations(window), np.maximum(self._precision.diagonal(), 1e-9)
        pulls = deviations @ self._precision
        distances = np.sqrt(np.maximum((deviations * pulls).sum(axis=1), 0))
        mean, deviation = self._levels.expect(window.slots)
        predicted = self._levels.figures(mean + deviation * (deviations - pulls / weights))
        surplus = pulls / np.sqrt(weights) * (window.values > predicted)
        return Verdict(blame(tempered(distances / _DISTANCE), surplus), predicted)

    def learn(self, window: Window) -> None:
        deviations = self._deviations(window)
        self._products += deviations.T @ deviations - self._products / DAY
        self._rows += len(deviations) - self._rows / DAY
        self._levels.learn(window)

    def pass_hour(self) -> None:
        identity = np.eye(len(self._products))
        covariance = (self._products + _PRIOR_ROWS * identity) / (self._rows + _PRIOR_ROWS)
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 1))  # or a still column would be a hair trigger
        self._precision[:] = np.linalg.inv(covariance + _RIDGE * identity)

    start_judging = pass_hour

    def _deviations(self, window: Window) -> np.ndarray:
        return np.asarray(np.maximum(self._levels.deviations(window)[0], -_MOST_LACK))
