"""The state of both tiers, from the first packets, which train the map, onwards."""

import numpy as np
import polars as pl

from redshank.detect.two_tier.kernels.judging import Verdicts, judge_packets, new_windows
from redshank.detect.two_tier.kernels.kohonen import organise
from redshank.detect.two_tier.kernels.mixtures import new_mixtures
from redshank.detect.two_tier.points import FEATURES, PAYLOAD_FEATURES, subjects
from redshank.native.jit import Array
from redshank.schema.errors import UsageError
from redshank.schema.protocols import SECOND
from redshank.schema.settings import Settings

_STEPS_PER_UNIT = 100
_LIMITS = {"map_side": (2, 25), "window_packets": (1, 100), "learning_packets": (100, 400_000)}


class Tiers:
    def __init__(self, settings: Settings) -> None:
        self._limits = settings.two_tier
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self._limits, name) <= most:
                raise UsageError(f"two_tier.{name} must be from {least} to {most:,}")
        self._settling = round(settings.baseline.settling_hours * 3600 * SECOND)
        self._mixtures = new_mixtures(self._limits.map_side**2, FEATURES)
        self._windows = new_windows(self._limits.window_packets)
        self._waiting: list[pl.DataFrame] = []
        self.units: Array | None = None
        self.seen = 0

    @property
    def evicted(self) -> int:
        return int(self._mixtures.contexts["evicted"].sum())

    def judge(self, packets: pl.DataFrame) -> tuple[pl.DataFrame, Array, Verdicts] | None:
        """The packets that were dealt with, their points and the verdicts. None while the map waits for more."""
        self.seen += len(packets)
        trusted = self._limits.learning_packets if self.units is None else 0
        if trusted:
            self._waiting.append(packets)
            if self.seen < trusted:
                return None
            packets, self._waiting = pl.concat(self._waiting, rechunk=True), []
        columns, count = subjects(packets), len(packets)
        if self.units is None:
            self.units = train_map(columns.points[:trusted], columns.contexts[:trusted], self._limits.map_side)
        scores = (np.zeros(shape, np.float32) for shape in (count, count, (count, FEATURES)))
        verdicts, distances = Verdicts(np.zeros(count, np.int16), *scores), np.zeros_like(self.units[0])
        judge_packets(columns, trusted, self._settling, self.units, self._mixtures, self._windows, distances, verdicts)
        return packets, columns.points, verdicts


def train_map(points: Array, contexts: Array, side: int) -> Array:
    """Busy contexts are drawn less than their share, so that one download does not take the whole map."""
    rng = np.random.default_rng(0)
    _, context, sizes = np.unique(contexts, return_inverse=True, return_counts=True)
    chances = sizes[context] ** -0.5
    order = rng.choice(len(points), _STEPS_PER_UNIT * side**2, p=chances / chances.sum())
    units = points[order[: side**2], :PAYLOAD_FEATURES].T.copy()
    organise(units, points, order, np.zeros_like(units[0]))
    return units
