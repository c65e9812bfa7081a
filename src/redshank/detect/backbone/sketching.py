"""Random projections: each sketch hashes every value into one of a few buckets, with a fixed seed of its own."""

from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from redshank.schema.addresses import split_halves

Array: TypeAlias = NDArray[Any]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def address_keys(addresses: pl.Series) -> Array:
    """64 bits that stand for each address. Neighbouring addresses have neighbouring keys."""
    high, low = (pl.select(half).to_series().to_numpy().view(np.uint64) for half in split_halves(pl.lit(addresses)))
    keys: Array = high * _GOLDEN + low
    return keys


def buckets_of(keys: Array, sketches: int, buckets: int) -> Array:
    """The bucket of each key in each sketch, by multiply-shift hashing."""
    mixed = scramble(keys.astype(np.uint64))
    multipliers = scramble(np.arange(1, sketches + 1, dtype=np.uint64)) | np.uint64(1)
    found = np.empty((sketches, len(keys)), np.min_scalar_type(buckets))
    for row, multiplier in zip(found, multipliers, strict=True):
        row[:] = (mixed * multiplier >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)
    return found


def scramble(keys: Array) -> Array:
    for _ in range(2):
        keys = keys * _GOLDEN
        keys ^= keys >> np.uint64(32)
    return keys


def looked_up(cells: Array, times: Array, buckets: Array) -> Array:
    """From a table of (time, sketch, bucket), the cells that some rows fall in, as (sketch, row)."""
    found: Array = cells[times, np.arange(len(buckets))[:, None], buckets]
    return found


def heavy_keys(keys: Array, weights: Array, least: float, most: int) -> list[Array]:
    """The positions of each of the heaviest keys whose weights come to at least `least`."""
    _, groups = np.unique(keys, return_inverse=True)
    totals = np.bincount(groups, weights)
    heaviest = np.argsort(-totals, kind="stable")[:most]
    return [np.flatnonzero(groups == group) for group in heaviest if totals[group] >= least]
