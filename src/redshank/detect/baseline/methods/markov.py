"""Denning's Markov model: a run of unlikely steps from one state to the next."""

import numpy as np

from redshank.detect.baseline.counting.kernel import HOUR, METRIC_NAMES
from redshank.detect.baseline.methods.method import Method, Verdict, Window, blame, tempered
from redshank.detect.baseline.profiles import WEEK, Profiles

_TRAITS = [METRIC_NAMES.index(name) for name in ("flows", "failures", "sent", "visits")]
_NOTABLE = 0.25  # of what is ordinary
_STATES = 1 + (1 << len(_TRAITS))  # the first is silence
_SITE_WEIGHT = 5  # steps
_FORGIVEN, _MOST_OF_A_STEP = 3, 8  # nats
_SURPRISE, _LONGEST_RUN = 18, 72  # nats: of a run that is worth an incident, and the most that one carries forward


class Markov(Method):
    """A state says which of four traits were notable in five minutes. Surprise adds up while it lasts (a CUSUM)."""

    usual_is = "passing {} was the latest in a run of unlikely changes"

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        self._limits = _NOTABLE * profiles.ordinary[0]
        self._steps, self._site = self.column("steps", _STATES, _STATES), self.shared("site", _STATES, _STATES)
        self._fresh = self.column("fresh steps", _STATES, _STATES)
        self._run = self.column("run")
        self._last = self.hosts.column(f"{name} last", 2, dtype=np.int32)  # tick and state

    def judge(self, window: Window) -> Verdict:
        deviations = np.zeros_like(window.values)
        deviations[:, _TRAITS] = (window.values / self._limits)[:, _TRAITS]
        deviations[deviations < 1] = 0
        run = self._run_after(window, *self._step(window))
        scores = tempered(run / _SURPRISE) * (run > self._run[window.slots])  # a likely step ends the alarm
        return Verdict(blame(scores, deviations), np.broadcast_to(self._limits, window.values.shape))

    def follow(self, window: Window, trusted: np.ndarray) -> None:
        """The state moves on in any case. Only trusted steps are counted."""
        before, after = self._step(window)
        self._run[window.slots] = np.minimum(self._run_after(window, before, after), _LONGEST_RUN)
        self._last[window.slots] = np.column_stack([np.full(len(after), window.tick), after])
        self._fresh[window.slots[trusted], before[trusted], after[trusted]] += 1

    def pass_hour(self) -> None:
        """Steps count only from the next hour on, or a run would make itself likely as it went."""
        fresh = self._fresh[: self.hosts.size]
        for steps, added in ((self._steps[: self.hosts.size], fresh), (self._site, fresh.sum(axis=0))):
            steps[:] = steps * (1 - HOUR / WEEK) + added
        fresh[:] = 0

    start_judging = pass_hour

    def _step(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        tick, state = self._last[window.slots].T
        is_notable = (window.values >= self._limits)[:, _TRAITS]
        return state * (tick >= window.tick - 1), 1 + is_notable @ (1 << np.arange(len(_TRAITS)))

    def _run_after(self, window: Window, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """A host's own steps are smoothed with the site's, and those with how common each state is."""
        anywhere = self._site.sum(axis=0) + 1 / _STATES
        site = (self._site[before, after] + anywhere[after] / anywhere.sum()) / (self._site.sum(axis=1)[before] + 1)
        own = self._steps[window.slots, before]
        chance = (own[np.arange(len(after)), after] + _SITE_WEIGHT * site) / (own.sum(axis=1) + _SITE_WEIGHT)
        surprise = np.minimum(-np.log(chance), _MOST_OF_A_STEP) - _FORGIVEN
        return np.asarray(np.maximum(self._run[window.slots] * (before > 0) + surprise, 0))
