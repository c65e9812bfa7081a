"""The traffic of a few time bins, as arrays."""

from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from redshank.detect.backbone.sketching import Array, address_keys, buckets_of
from redshank.schema.settings import BackboneSettings

Side: TypeAlias = Literal["src_ip", "dst_ip"]
Feature: TypeAlias = Literal["src_ip", "dst_ip", "src_port", "dst_port"]
Measure: TypeAlias = Literal["flows", "packets"]
ADDRESSES: tuple[Side, ...] = ("src_ip", "dst_ip")
BINS = 20  # in a window
TICKS_PER_BIN = 4
TICKS = BINS * TICKS_PER_BIN


class Flows:
    """The flows behind a run of windows. Each column is converted and hashed once, when first asked for."""

    def __init__(self, frame: pl.DataFrame, settings: BackboneSettings) -> None:
        self.frame, self.settings = frame, settings
        self._keys: dict[Feature, Array] = {}
        self._buckets: dict[Feature, Array] = {}

    @cached_property
    def stray(self) -> Array:
        return self.frame["stray"].to_numpy()

    def keys(self, feature: Feature) -> Array:
        if feature not in self._keys:
            column = self.frame[feature]
            self._keys[feature] = (
                address_keys(column) if feature in ADDRESSES else column.fill_null(0).to_numpy().astype(np.uint64)
            )
        return self._keys[feature]

    def buckets(self, feature: Feature) -> Array:
        if feature not in self._buckets:
            self._buckets[feature] = buckets_of(self.keys(feature), self.settings.sketches, self.settings.buckets)
        return self._buckets[feature]


class Window:
    """Each piece is what one flow, `rows`, carried in one tick. A flow counts as a flow in the tick that it opened."""

    def __init__(
        self, flows: Flows, first_tick: int, length: int, rows: Array, ticks: Array, packets: Array, opens: Array
    ) -> None:
        self.flows, self.rows, self.ticks, self.bins = flows, rows, ticks, ticks // TICKS_PER_BIN
        self.first_tick = first_tick  # since 1970
        self.length = length  # in ticks; the input's last window is short
        self.amounts: dict[Measure, Array] = {"flows": opens, "packets": packets}
        self._sketches: dict[tuple[Feature, Measure], Array] = {}

    @cached_property
    def busy_bins(self) -> Array:
        return np.flatnonzero(np.bincount(self.bins))

    def keys(self, feature: Feature, pieces: Array) -> Array:
        return self.flows.keys(feature).take(self.rows[pieces])

    def buckets(self, feature: Feature, pieces: Array | slice) -> Array:
        return self.flows.buckets(feature).take(self.rows[pieces], axis=1)

    def by_tick(self, feature: Feature, measure: Measure) -> Array:
        """Amounts by (tick, sketch, bucket)."""
        if (feature, measure) not in self._sketches:
            sketches, width = self.flows.settings.sketches, self.flows.settings.buckets
            pieces = np.flatnonzero(self.amounts[measure])
            offsets, weights = self.ticks[pieces] * width, self.amounts[measure][pieces].astype(float)
            table = np.empty((TICKS, sketches, width))
            for sketch, buckets in enumerate(self.buckets(feature, pieces)):
                table[:, sketch] = np.bincount(offsets + buckets, weights, TICKS * width).reshape(TICKS, width)
            self._sketches[feature, measure] = table
        return self._sketches[feature, measure]

    def by_bin(self, feature: Feature, measure: Measure) -> Array:
        """Amounts by (bin, sketch, bucket)."""
        return coarsened(self.by_tick(feature, measure), TICKS_PER_BIN)


def coarsened(table: Array, factor: int) -> Array:
    """Add up every so many successive rows."""
    sums: Array = table.reshape(-1, factor, *table.shape[1:]).sum(axis=1)
    return sums
