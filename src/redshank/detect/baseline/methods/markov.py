"""Denning's Markov model: a run of unlikely steps from one state to the next."""

import numpy as np

from redshank.detect.baseline.counting.kernel import METRIC_NAMES
from redshank.detect.baseline.methods.method import Method, Verdict, Window, blame
from redshank.detect.baseline.profiles import WEEK, Profiles

_TRAITS = [METRIC_NAMES.index(name) for name in ("flows", "failures", "sent", "visits")]
_NOTABLE = 0.25  # of what is ordinary
_STATES = 1 + (1 << len(_TRAITS))  # the first is silence
_SITE_WEIGHT = 5  # steps
_FORGIVEN, _SURPRISE = 2.5, 12  # nats: of each step, and of a run that is worth an incident


class Markov(Method):
    """A state says which of four traits were notable in five minutes. Surprise adds up while it lasts (a CUSUM)."""

    usual_is = "it seldom goes on from there to more than {}"

    def __init__(self, name: str, profiles: Profiles) -> None:
        super().__init__(name, profiles)
        self._limits = _NOTABLE * profiles.ordinary[0]
        self._steps, self._site = self.column("steps", _STATES, _STATES), self.shared("site", _STATES, _STATES)
        self._run = self.column("run")
        self._last = self.hosts.column(f"{name} last", 2, dtype=np.int32)  # tick and state

    def judge(self, window: Window) -> Verdict:
        deviations = np.zeros_like(window.values)
        deviations[:, _TRAITS] = (window.values / self._limits)[:, _TRAITS]
        run = self._run_after(window, *self._step(window))
        return Verdict(blame(run / _SURPRISE, deviations), np.broadcast_to(self._limits, window.values.shape))

    def follow(self, window: Window, trusted: np.ndarray) -> None:
        """The state moves on in any case. Only trusted steps are counted."""
        before, after = self._step(window)
        self._run[window.slots] = np.minimum(self._run_after(window, before, after), _SURPRISE)
        self._last[window.slots] = np.column_stack([np.full(len(after), window.tick), after])
        self._steps[window.slots[trusted], before[trusted], after[trusted]] += 1
        np.add.at(self._site, (before[trusted], after[trusted]), 1)

    def pass_hour(self) -> None:
        for steps in (self._steps[: self.hosts.size], self._site):
            steps *= 1 - 12 / WEEK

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
        return np.asarray(np.maximum(self._run[window.slots] * (before > 0) - np.log(chance) - _FORGIVEN, 0))
