"""Where a rule may cut a number: at short decimals, in the gaps between the values that were seen."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from redshank.learn.encoding import Encoder, Stepped, numbers_of

_QUANTILES = np.linspace(0, 1, 32)  # taken four times over, so a column has at most 128 cuts
_LEEWAY = 512
_COARSEST = -292  # decimal places; rounding the largest numbers to fewer could overflow


def stepped(encoder: Encoder, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
    """The same encoder, with each number as a step between cuts."""
    steps = (
        Stepped(each.name, 0.0, 1.0, each.usual, _cuts(numbers_of(frame[each.name]), numbers_of(benign[each.name])))
        for each in encoder.numbers
    )
    return replace(encoder, numbers=tuple(steps))


def _cuts(every: np.ndarray, benign: np.ndarray) -> tuple[float, ...]:
    """On both sides of common values, through the benign rows, and through the distinct values for the tails."""
    every, benign = (np.sort(values[np.isfinite(values)]) for values in (every, benign))
    distinct = np.unique(every)
    above = np.arange(len(distinct))
    if len(distinct) > 4 * len(_QUANTILES):
        common, usual, spread = (np.searchsorted(distinct, _marks(values)) for values in (every, benign, distinct))
        above = np.unique(np.concatenate([common, common + 1, usual, spread]))
    above = above[(above > 0) & (above < len(distinct))]
    return tuple(sorted(set(map(short_decimal, *_leeway(above, distinct, every)))))


def _leeway(above: np.ndarray, distinct: np.ndarray, every: np.ndarray) -> tuple[list[float], list[float]]:
    """Where values lie thick, a cut may move past a few of them, and a few rows, to be shorter."""
    values, rows, row = len(distinct) // _LEEWAY, len(every) // _LEEWAY, np.searchsorted(every, distinct[above])
    under = np.maximum(distinct.take(above - 1 - values, mode="clip"), every.take(row - 1 - rows, mode="clip"))
    upto = np.minimum(distinct.take(above + values, mode="clip"), every.take(row + rows, mode="clip"))
    return under.tolist(), upto.tolist()


def _marks(ordered: np.ndarray) -> np.ndarray:
    return ordered[(_QUANTILES * (len(ordered) - 1)).astype(int)] if len(ordered) else ordered


def short_decimal(under: float, upto: float) -> float:
    """The number with the fewest digits that is above `under` and at most `upto`, near the middle."""
    middle = under / 2 + upto / 2
    coarsest = -math.floor(math.log10(max(abs(under), abs(upto))))
    for places in range(max(coarsest, _COARSEST), coarsest + 17):
        for cut in (round(middle, places), round(upto, places)):
            if under < cut <= upto:
                return cut + 0.0  # never a negative zero
    return upto
