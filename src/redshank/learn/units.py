"""From thresholds on a model's inputs back to conditions on the data's own columns."""

import math
from collections.abc import Iterable

import numpy as np

from redshank.learn.encoding import Number
from redshank.learn.taming.kernels import tame
from redshank.native.jit import Array
from redshank.schema.rulebook import Bound

_LARGEST = 1e22  # beyond this, the encoder makes no difference
_SIGN = np.int64(-(1 << 63))


def encoded(number: Number, values: Iterable[float] | Array) -> Array:
    given = np.array(values, np.float64)
    given.flags.writeable = False  # as the encoder passes it, so that the kernel has one signature
    inputs = np.empty(len(given), np.float32)
    tame(given, number.usual, number.centre, number.scale, inputs)
    return inputs


def largest_values(number: Number, thresholds: Array) -> Array:
    """For each threshold, the largest value whose input is not above it. It is infinite where all or none are."""
    low, high = (_flipped(np.full(len(thresholds), end).view(np.int64)) for end in (-_LARGEST, _LARGEST))
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        fits = encoded(number, _flipped(middle).view(np.float64)) <= thresholds
        low, high = np.where(fits, middle, low), np.where(fits, high, middle)
    least, most = encoded(number, [-_LARGEST, _LARGEST])
    return np.select([thresholds < least, thresholds >= most], [-np.inf, np.inf], _flipped(low).view(np.float64))


def bounds(number: Number, thresholds: Array) -> list[Bound]:
    """What `input <= threshold` says of the column. On whole numbers, `shown` is exact."""
    highs = largest_values(number, thresholds)
    lows = largest_values(number, np.nextafter(encoded(number, highs), np.float32(-np.inf)))
    return [Bound(high, True, _shown(low, high)) for low, high in zip(lows.tolist(), highs.tolist(), strict=True)]


def roundest(low: float, high: float) -> float:
    """A number above `low` and at most `high`, with as few digits as can be."""
    if low < 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    candidates = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((each for each in candidates if low < each <= high), high)


def _shown(low: float, high: float) -> float:
    if math.isinf(high):
        return high
    return float(math.floor(high)) if math.floor(high) > low else roundest(low, high)


def _flipped(bits: Array) -> Array:
    """Between a float's bits and integers in the same order as the floats, either way."""
    return np.where(bits < 0, _SIGN - bits, bits)
