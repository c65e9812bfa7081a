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


def fuzzified(encoder: Encoder, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
    """The same encoder, with each number as a position along its sets."""
    numbers = (
        Fuzzified(each.name, 0.0, 1.0, each.usual, peaks(numbers_of(frame[each.name]), numbers_of(benign[each.name])))
        for each in encoder.numbers
    )
    return replace(encoder, numbers=tuple(numbers))


def peaks(every: np.ndarray, benign: np.ndarray) -> tuple[float, ...]:
    """Quantiles, in which attacks weigh as much as benign rows, however rare they are.

    A value counts by the root of its rows, so that a common one cannot take every set.
    """
    every, benign = (each[np.isfinite(each)].clip(-_LARGEST, _LARGEST).round(_DECIMALS) for each in (every, benign))
    distinct, counts = np.unique(every if len(every) else [0.0], return_counts=True)
    if len(distinct) < SETS:
        return _shortened(_filled(distinct))
    usual = np.bincount(np.searchsorted(distinct, benign), minlength=len(distinct))
    roots = np.sqrt([usual, counts - usual])
    shares = (roots / roots.sum(axis=1, keepdims=True).clip(min=1)).sum(axis=0).cumsum()
    places, steps = np.searchsorted(shares, _SHARES * shares[-1]), np.arange(SETS)
    apart = np.maximum.accumulate(places - steps).clip(max=len(distinct) - SETS) + steps
    return _shortened(distinct[apart])


def _filled(distinct: np.ndarray) -> np.ndarray:
    """Each of a few values is a peak, and the others halve the widest gaps."""
    if np.ptp(distinct) <= 1e-9 * abs(distinct[0]):
        distinct = distinct[0] + np.array([0, max(1, abs(distinct[0]))])
    while len(distinct) < SETS:
        widest = np.diff(distinct).argmax()
        distinct = np.insert(distinct, widest + 1, distinct[widest : widest + 2].mean())
    return distinct


def _shortened(exact: np.ndarray) -> tuple[float, ...]:
    """Each moves by at most a twentieth of the way to its nearest neighbour."""
    gaps = np.diff(exact, prepend=-np.inf, append=np.inf)
    places = (1 - math.floor(math.log10(gap)) for gap in np.minimum(gaps[:-1], gaps[1:]))
    return tuple(round(peak, kept) + 0.0 for peak, kept in zip(exact.tolist(), places, strict=True))
