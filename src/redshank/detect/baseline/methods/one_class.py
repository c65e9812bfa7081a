"""Any one-class detector of `learn`, fitted again and again on the site's recent windows."""

import math

import numpy as np

from redshank.detect.baseline.methods.levels import Levels, width_of
from redshank.detect.baseline.methods.method import Method, Verdict, Window, blame, tempered
from redshank.detect.baseline.profiles import WEEK, Profiles
from redshank.learn.contract import Training
from redshank.learn.registry import make_detector
from redshank.learn.scorers.scorer import Scorer

_ROWS, _FEWEST_ROWS = 4000, 60
_HELD_OUT = 3  # one row in so many sets the limit, as a model flatters the rows that it was fitted on
_TAIL, _LEAST_TAIL = 0.02, 8
_CHANCE = 1e-5  # that a harmless window passes the limit
_DEVIATIONS = 10
_FAR, _MOST_OF_CEILING = 1000, 0.8  # deviations; and how near to the score of such a row the limit may lie


class OneClass(Method):
    """A row is a host's deviations from its own means, so that one model serves every host.

    Rows are rotated. That keeps distances, and lets a detector that cuts along axes see one wild column among many.
    """

    has_descriptors = True

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        self._levels = Levels(self, 0, WEEK)
        self._rows, self._seen = np.zeros((_ROWS, width_of(self)), np.float32), 0
        self._random = np.random.default_rng(0)
        self._rotation = np.linalg.qr(self._random.normal(size=(width_of(self),) * 2))[0].astype(np.float32)
        self._scorer: Scorer | None = None
        self._has_judged = False
        self._start = self._range = 1.0
        self._hours = self._fitted_on = 0

    @property
    def lack(self) -> str | None:
        return None if self._has_judged else f"{_FEWEST_ROWS} five-minute windows in which a host was active"

    def judge(self, window: Window) -> Verdict:
        """The detector's score is weighed by the size of the deviation, as a trifle can be as isolated as a flood."""
        deviations, usual = self._levels.deviations(window)
        if not self._scorer or not len(deviations):
            return Verdict(np.zeros_like(deviations), usual)
        scores = (self._scorer(deviations @ self._rotation)[:, 0] - self._start) / self._range
        scores = np.sqrt(np.maximum(scores, 0) * np.maximum(deviations.max(axis=1), 0) / _DEVIATIONS)
        return Verdict(blame(tempered(scores), deviations), usual)

    def learn(self, window: Window) -> None:
        """The sample is a reservoir that never gives a new row less than one chance in a hundred, to follow drift."""
        self._has_judged = self._scorer is not None
        rows = self._levels.deviations(window)[0]
        numbers = self._seen + np.arange(len(rows))
        places = np.where(numbers < _ROWS, numbers, self._random.integers(np.minimum(numbers + 1, 100 * _ROWS)))
        self._rows[places[places < _ROWS]] = rows[places < _ROWS]
        self._seen += len(rows)
        self._levels.learn(window)

    def pass_hour(self) -> None:
        self._hours += 1
        is_due = self._seen >= 2 * self._fitted_on or self._hours % 24 == 0
        if is_due and self._seen >= _FEWEST_ROWS:
            self._fit(self._random.permutation(self._rows[: self._seen]) @ self._rotation)
            self._fitted_on = self._seen

    def _fit(self, rows: np.ndarray) -> None:
        """Detectors score in units of their own, so the limit comes from an exponential tail fitted to each."""
        held, rest = np.split(rows, [len(rows) // _HELD_OUT])
        training = Training(rest, np.zeros(len(rest), np.int64), 1, self._random, [])
        self._scorer = make_detector(self.name).fit_scorer(training)
        size = max(_LEAST_TAIL, round(_TAIL * len(held)))
        tail = np.sort(self._scorer(held)[:, 0])[-size - 1 :]
        self._start = float(tail[0])
        reach = float(np.mean(tail[1:] - tail[0])) * math.log(size / len(held) / _CHANCE)
        ceiling = float(np.median(self._scorer(_FAR * self._rotation)[:, 0])) - self._start  # some scores are bounded
        self._range = max(min(reach, _MOST_OF_CEILING * ceiling), 1e-3)
