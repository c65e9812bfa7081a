"""95% intervals in closed form."""

import math
from collections.abc import Iterable

from redshank.schema.evaluation import Estimate

_Z = 1.959963984540054


def proportion(hits: float, trials: float) -> Estimate:
    """With Wilson's interval, which stays honest at 0 and at 1."""
    if not trials:
        return Estimate()
    share, pull = float(hits / trials), _Z**2 / float(trials)
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(0.0, min(centre - reach, share)), min(1.0, max(centre + reach, share)))


def normal_around(value: float, variance: float, most: float = math.inf) -> Estimate:
    reach = _Z * math.sqrt(variance)
    return Estimate(value, max(0.0, value - reach), min(most, value + reach))


def mean_of(estimates: Iterable[Estimate]) -> Estimate:
    """The mean of those that are defined. They must come from different rows, so that their errors add in squares."""
    defined = [bounds for estimate in estimates if (bounds := bounds_of(estimate))]
    if not defined:
        return Estimate()
    mean = sum(value for value, _, _ in defined) / len(defined)
    below = math.hypot(*(value - low for value, low, _ in defined)) / len(defined)
    above = math.hypot(*(high - value for value, _, high in defined)) / len(defined)
    return Estimate(mean, mean - below, mean + above)


def bounds_of(estimate: Estimate) -> tuple[float, float, float] | None:
    value, low, high = estimate.value, estimate.low, estimate.high
    return None if value is None or low is None or high is None else (value, low, high)
