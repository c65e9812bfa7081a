"""What to try next. A sampler is asked for settings and told their merit, and never trains anything itself."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any, Literal, TypeAlias

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from redshank.learn.search_space import Range, Space

Settings: TypeAlias = dict[str, object]
_FEWEST_RANDOM, _MOST_REPEATS = 5, 100


def sampler_for(space: Space, defaults: Settings, trials: int, seed: int) -> "Grid | Parzen":
    """`trials` includes that of the defaults, which the caller runs first."""
    lists = {name: values for name, values in space.items() if isinstance(values, list)}
    if len(lists) == len(space):
        has_defaults = all(defaults[name] in values for name, values in lists.items())
        if math.prod(map(len, lists.values())) + (not has_defaults) <= trials:
            return Grid(lists, defaults)
    return Parzen(space, defaults, trials, seed)


class Grid:
    """Every combination, in the order given."""

    method: Literal["grid"] = "grid"
    blind_trials = math.inf  # how many, with the defaults, may be asked for before any is told

    def __init__(self, lists: Mapping[str, list[object]], defaults: Settings) -> None:
        combinations = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
        self._left = (settings for settings in combinations if settings != defaults)

    def ask(self) -> Settings | None:
        return next(self._left, None)

    def tell(self, settings: Settings, merit: float) -> None:
        """A grid learns nothing."""


class Parzen:
    """Optuna's tree-structured Parzen estimator (Bergstra et al. 2011), which here never repeats itself."""

    method: Literal["tpe"] = "tpe"

    def __init__(self, space: Space, defaults: Settings, trials: int, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space, self._asked = space, [defaults]
        self._distributions = {name: _distribution(values) for name, values in space.items()}
        seed %= 1 << 32
        self.blind_trials = max(_FEWEST_RANDOM, trials // 4)  # drawn at random
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=self.blind_trials)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._at_random = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))

    def ask(self) -> Settings | None:
        for study in (self._study, *[self._at_random] * _MOST_REPEATS):
            drawn = study.ask(self._distributions)
            study.tell(drawn, state=optuna.trial.TrialState.FAIL)  # only `tell` teaches it, with the rounded values
            settings = {name: _value(self._space[name], place) for name, place in drawn.params.items()}
            if settings not in self._asked:
                self._asked.append(settings)
                return settings
        return None

    def tell(self, settings: Settings, merit: float) -> None:
        places = {name: _place(self._space[name], value) for name, value in settings.items()}
        if None not in places.values():  # the defaults may lie outside the space
            trial = optuna.trial.create_trial(params=places, distributions=self._distributions, value=merit)
            self._study.add_trial(trial)


def _distribution(values: list[object] | Range) -> BaseDistribution:
    """A list is drawn from by index. Rising numbers keep their order, so that a good one speaks for its neighbours."""
    if isinstance(values, Range):
        if values.whole:
            return IntDistribution(int(values.low), int(values.high), log=values.logarithmic)
        return FloatDistribution(values.low, values.high, log=values.logarithmic)
    if values == sorted(value for value in values if isinstance(value, int | float)):
        return IntDistribution(0, len(values) - 1)
    return CategoricalDistribution(range(len(values)))


def _value(values: list[object] | Range, place: Any) -> object:
    if isinstance(values, list):
        return values[place]
    return place if values.whole else min(max(float(f"{place:.3g}"), values.low), values.high)


def _place(values: list[object] | Range, value: object) -> float | None:
    if isinstance(values, list):
        return values.index(value) if value in values else None
    return value if isinstance(value, int | float) and values.low <= value <= values.high else None
