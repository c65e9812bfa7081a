"""Any one-class detector of `learn`, fitted again and again on the site's recent windows."""

import numpy as np

from redshank.detect.baseline.methods.levels import Levels, width_of
from redshank.detect.baseline.methods.method import Method, Verdict, Window, blame
from redshank.detect.baseline.profiles import WEEK, Profiles
from redshank.learn.contract import Training
from redshank.learn.registry import make_detector
from redshank.learn.scorers.scorer import Scorer

_ROWS, _FEWEST_ROWS = 2000, 12
_RANGES = 2.5  # of the distance from the median score to the 99th percentile


class OneClass(Method):
    """A row is a host's deviations from its own means, so that one model serves every host."""

    has_descriptors = True

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        self._levels = Levels(self, 0, WEEK)
        self._rows, self._seen = np.zeros((_ROWS, width_of(self)), np.float32), 0
        self._random = np.random.default_rng(0)
        self._scorer: Scorer | None = None
        self._middle = self._range = 1.0
        self._hours = 0

    def judge(self, window: Window) -> Verdict:
        deviations, usual = self._levels.deviations(window)
        if not self._scorer or not len(deviations):
            return Verdict(np.zeros_like(deviations), usual)
        scores = (self._scorer(deviations)[:, 0] - self._middle) / self._range
        return Verdict(blame(scores / _RANGES, deviations), usual)

    def learn(self, window: Window) -> None:
        """The sample is a reservoir that never gives a new row less than one chance in a hundred, to follow drift."""
        rows = self._levels.deviations(window)[0]
        numbers = self._seen + np.arange(len(rows))
        places = np.where(numbers < _ROWS, numbers, self._random.integers(np.minimum(numbers + 1, 100 * _ROWS)))
        self._rows[places[places < _ROWS]] = rows[places < _ROWS]
        self._seen += len(rows)
        self._levels.learn(window)

    def pass_hour(self) -> None:
        self._hours += 1
        is_due = self._hours in (1, 2, 4, 8, 16) or self._hours % 24 == 0 or not self._scorer
        if is_due and self._seen >= _FEWEST_ROWS:
            rows = self._rows[: self._seen]
            training = Training(rows.copy(), np.zeros(len(rows), np.int64), 1, self._random, [])
            self._scorer = make_detector(self.name).fit_scorer(training)
            self._middle, high = np.quantile(self._scorer(rows)[:, 0], [0.5, 0.99]).tolist()
            self._range = max(high - self._middle, 1e-3)
