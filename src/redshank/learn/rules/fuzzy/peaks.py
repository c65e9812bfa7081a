"""Where the five sets of a number lie: among its values, at decimals short enough to read."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from redshank.learn.encoding import Encoder, numbers_of
from redshank.learn.scorers.fuzzy.sets import Fuzzified
from redshank.learn.scorers.fuzzy.trees.kernels import SETS

_LARGEST, _DECIMALS = 1e24, 12
_SHARES = np.array([0.02, 0.25, 0.5, 0.75, 0.98])


def fuzzified(encoder: Encoder, frame: pl.DataFrame) -> Encoder:
    """The same encoder, with each number as a position along its sets."""
    numbers = (
        Fuzzified(each.name, 0.0, 1.0, each.usual, peaks(numbers_of(frame[each.name]))) for each in encoder.numbers
    )
    return replace(encoder, numbers=tuple(numbers))


def peaks(values: np.ndarray) -> tuple[float, ...]:
    """Quantiles, in which a value counts by the root of its rows, so that a common one cannot take every set."""
    values = values[np.isfinite(values)].clip(-_LARGEST, _LARGEST).round(_DECIMALS)
    distinct, counts = np.unique(values if len(values) else [0.0], return_counts=True)
    if len(distinct) < SETS:
        width = max(np.ptp(distinct) or 1, 1e-9 * np.abs(distinct).max())
        return _shortened(distinct[0] + np.linspace(0, width, SETS))
    shares = np.cumsum(np.sqrt(counts))
    places, steps = np.searchsorted(shares, _SHARES * shares[-1]), np.arange(SETS)
    apart = np.maximum.accumulate(places - steps).clip(max=len(distinct) - SETS) + steps
    return _shortened(distinct[apart])


def _shortened(exact: np.ndarray) -> tuple[float, ...]:
    """Each moves by at most a twentieth of the way to its nearest neighbour."""
    gaps = np.diff(exact, prepend=-np.inf, append=np.inf)
    places = (1 - math.floor(math.log10(gap)) for gap in np.minimum(gaps[:-1], gaps[1:]))
    return tuple(round(peak, kept) + 0.0 for peak, kept in zip(exact.tolist(), places, strict=True))
