"""Figures on a logarithmic scale, and their running means and variances."""

import numpy as np

from redshank.detect.baseline.counting.kernel import METRIC_NAMES
from redshank.detect.baseline.descriptors import QUANTITIES, STATISTICS
from redshank.detect.baseline.methods.method import Method, Window

_QUIET = 10  # below a tenth of what is ordinary, differences hardly count
_SITE_WEIGHT = 3  # the site's figures count as so many windows of a host's own
_LEAST_DEVIATION, _LEAST_OF_SHAPES = 0.3, 0.8  # a quantile of a few flows leaps from one kind of flow to another
_MOST_DEVIATIONS = 3


def width_of(method: Method) -> int:
    return len(METRIC_NAMES) + method.has_descriptors * len(QUANTITIES) * len(STATISTICS)


class Levels:
    """A host is drawn towards the site's mean and variance until it has a past of its own."""

    def __init__(self, method: Method, scale: int, memory: int) -> None:
        width, ordinary = width_of(method), method.profiles.ordinary[scale]
        self._offsets = np.append(ordinary / _QUIET, np.zeros(width - len(ordinary))).astype(np.float32)
        self._least = np.where(self._offsets > 0, _LEAST_DEVIATION, _LEAST_OF_SHAPES).astype(np.float32)
        self._memory = memory  # windows
        self._own = method.column(f"levels {scale}", 3, width)  # count, mean and variance
        self._site = method.shared(f"site levels {scale}", 3, width)

    def of(self, window: Window) -> np.ndarray:
        return np.asarray(np.log(window.values + self._offsets))

    def figures(self, levels: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(np.exp(levels) - self._offsets, 0))

    def expect(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each host's mean and standard deviation."""
        count, mean, variance = self._own[slots].transpose(1, 0, 2)
        own = count / (count + _SITE_WEIGHT)
        variance = own * variance + (1 - own) * self._site[2]
        return own * mean + (1 - own) * self._site[1], np.sqrt(variance + self._least**2)

    def deviations(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """In standard deviations, with zero for what is missing; and the usual figures."""
        mean, deviation = self.expect(window.slots)
        return np.nan_to_num((self.of(window) - mean) / deviation) * (self._site[0] > 0), self.figures(mean)

    def learn(self, window: Window) -> None:
        """Once there is a past, no window counts as more than a few deviations from it."""
        levels, own = self.of(window), self._own[window.slots]
        is_known = ~np.isnan(levels)
        mean, deviation = self.expect(window.slots)
        reach = np.where(own[:, 0] >= _SITE_WEIGHT, _MOST_DEVIATIONS * deviation, np.inf)
        levels = np.nan_to_num(np.clip(levels, mean - reach, mean + reach))
        self._own[window.slots] = np.stack(self._moved(*own.transpose(1, 0, 2), is_known, levels, 0), axis=1)
        hosts = np.maximum(is_known.sum(axis=0), 1)
        centre = levels.sum(axis=0) / hosts
        spread = ((levels - centre) ** 2 * is_known).sum(axis=0) / hosts
        self._site[:] = self._moved(*self._site, is_known.any(axis=0), centre, spread)

    def _moved(self, *figures: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count, mean, variance, is_known, level, spread = map(np.asarray, figures)
        count = np.minimum(count + is_known, self._memory)
        rate, step = is_known / np.maximum(count, 1), level - mean
        return count, mean + rate * step, (1 - rate) * (variance + rate * step**2) + rate * spread
