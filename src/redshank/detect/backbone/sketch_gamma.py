"""Gamma laws of sketch buckets at several time scales, after Dewaele et al. 2007."""

from typing import NamedTuple

import numpy as np

from redshank.detect.backbone.backbone import Backbone
from redshank.detect.backbone.method import MOST_SUSPECTS, SUSPICIOUS, History, Mark, Method, log_score
from redshank.detect.backbone.sketching import Array, heavy_keys, looked_up
from redshank.detect.backbone.window import ADDRESSES, BINS, TICKS, TICKS_PER_BIN, Measure, Side, Window, coarsened
from redshank.schema.findings import Observation
from redshank.schema.settings import BackboneSettings
from redshank.schema.wording import duration


class _Background(NamedTuple):
    """Traffic imagined in every bucket at every tick, so that an empty or perfectly steady one has a law too."""

    mean: float
    variance: float


_BACKGROUNDS: dict[Measure, _Background] = {"flows": _Background(2.5, 25), "packets": _Background(600, 2e6)}
_SCALES = np.array([1, 2, 4, 8])  # in ticks
_PRIOR_SPREAD, _ITS_WEIGHT = 1.0, 2  # of a parameter's logarithm between buckets, and how many buckets it counts as
_LEAST_SHARE = 0.05  # of its bucket, for an address to be behind the bucket's law
_USUAL_DISTANCE, _ALARMING = 1.5, 4


class GammaLaws(Method):
    name = "sketch-gamma"

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__(settings)
        self._histories = {(side, measure): History(settings, BINS) for side in ADDRESSES for measure in _BACKGROUNDS}

    def marks(self, window: Window) -> list[Mark]:
        if (length := _length(window)) < TICKS // 2:
            return []
        marks = []
        for (side, measure), history in self._histories.items():
            moments, found = _moments(window.by_tick(side, measure)[:length]), []
            if self.can_judge(history) and (is_busy := _is_busy(moments, measure)).any():
                scores = log_score(_distances(moments, history.rows, measure) / _USUAL_DISTANCE, _ALARMING) * is_busy
                if scores.max(axis=1).min() >= SUSPICIOUS:
                    found = self._intersect(window, side, measure, scores, moments)
            history.learn_window(moments, found)
            marks += found
        return marks

    def _intersect(self, window: Window, side: Side, measure: Measure, scores: Array, moments: Array) -> list[Mark]:
        """The addresses that are in an outlying bucket of every sketch."""
        piece_scores = looked_up(scores[None], np.array(0), window.buckets(side, slice(None))).min(axis=0)
        suspects, amounts = np.flatnonzero(piece_scores >= SUSPICIOUS), window.amounts[measure]
        usual, marks = np.median(self._histories[side, measure].rows, axis=0), []
        least = _BACKGROUNDS[measure].mean * window.length / 2
        for group in heavy_keys(window.keys(side, suspects), amounts[suspects], least, MOST_SUSPECTS):
            pieces = suspects[group]
            cells = np.arange(len(scores)), window.buckets(side, pieces[:1])[:, 0]
            now, before = (each[:, :, *cells].min(axis=2, keepdims=True)[..., None] for each in (moments, usual))
            own = np.bincount(window.ticks[pieces], amounts[pieces], TICKS)[: _length(window), None, None]
            if _is_behind(_moments(own), now, before, measure):
                marks.append(
                    self.mark(side, measure, pieces, piece_scores[pieces[0]], *self._describe(measure, now, before))
                )
        return marks

    def _describe(self, measure: Measure, now: Array, before: Array) -> tuple[str, Observation]:
        """The moments of one bucket, at the time scale whose law changed most."""
        scale = ((_laws(now, measure) - _laws(before, measure)) ** 2).sum(axis=0).argmax()
        span = duration(_SCALES[scale] * self.settings.bin_seconds / TICKS_PER_BIN)
        mean, variance, usual_mean, usual_variance = (each.item() for each in (*now[:, scale], *before[:, scale]))
        words = (
            f"its buckets held {mean:,.0f} ± {variance**0.5:,.0f} {measure} every {span}, "
            f"and usually hold {usual_mean:,.0f} ± {usual_variance**0.5:,.0f}"
        )
        return words, Observation(f"swing in {measure} per {span}", variance**0.5, measure, usual_variance**0.5)


def _length(window: Window) -> int:
    return int(window.length - window.length % _SCALES[-1])


def _is_behind(own: Array, now: Array, before: Array, measure: Measure) -> bool:
    """A flood from forged addresses moves every bucket. An address must account for the moment that grew most."""
    grown = np.argmax(_with_background(now, measure) / _with_background(before, measure))
    return bool(own.flat[0] >= _LEAST_SHARE * now.flat[0] and 2 * own.flat[grown] >= (now - before).flat[grown])


def _with_background(moments: Array, measure: Measure) -> Array:
    sums: Array = moments + np.outer(_BACKGROUNDS[measure], _SCALES)[:, :, None, None]
    return sums


def _moments(counts: Array) -> Array:
    """Mean and variance, by (moment, time scale, sketch, bucket)."""
    means = counts.mean(axis=0) * _SCALES[:, None, None]
    squares: list[Array] = []
    for _ in _SCALES:
        counts = coarsened(counts, 2) if squares else counts
        squares.append(np.einsum("tsb,tsb->sb", counts, counts) / len(counts))
    return np.stack([means, np.maximum(np.stack(squares) - means**2, 0)])


def _is_busy(moments: Array, measure: Measure) -> Array:
    return moments[..., 0, 0, :, :] >= _BACKGROUNDS[measure].mean


def _laws(moments: Array, measure: Measure) -> Array:
    """The logarithms of the Gamma law's shape and scale, in place of mean and variance."""
    mean, variance = np.moveaxis(np.log(_with_background(moments, measure)), -4, 0)
    return np.stack([2 * mean - variance, variance - mean], axis=-4)


def _distances(moments: Array, past: Array, measure: Measure) -> Array:
    """Each bucket's Mahalanobis distance from its own past, in units of how much busy buckets differ."""
    before = _laws(past, measure)
    peers = before.transpose(0, 3, 4, 1, 2)[_is_busy(past, measure)]
    count = len(peers) / before.shape[3]
    between = peers.var(axis=0) if count else np.zeros(before.shape[1:3])
    spread = (between * count + _PRIOR_SPREAD**2 * _ITS_WEIGHT) / (count + _ITS_WEIGHT)
    squares = (_laws(moments, measure) - np.median(before, axis=0)) ** 2 / spread[:, :, None, None]
    distances: Array = np.sqrt(squares.mean(axis=1).max(axis=0))
    return distances


class SketchGamma(Backbone):
    name = GammaLaws.name
    methods = (GammaLaws,)
