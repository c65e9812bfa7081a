"""The subspace method on sketches, after Lakhina et al. 2004, Li et al. 2006 and Kanda et al. 2010."""

import numpy as np

from redshank.detect.backbone.backbone import Backbone
from redshank.detect.backbone.method import MOST_SUSPECTS, SUSPICIOUS, History, Mark, Method, log_score, nearly_highest
from redshank.detect.backbone.sketching import Array, heavy_keys, looked_up
from redshank.detect.backbone.window import ADDRESSES, Measure, Side, Window
from redshank.schema.findings import Observation
from redshank.schema.settings import BackboneSettings
from redshank.schema.wording import counted, duration

_COMPONENTS, _ITERATIONS = 3, 6
_NOISE: dict[Measure, float] = {"flows": 30, "packets": 12_000}  # a squared residual that any link may show
_ALARMING = 25  # times the usual squared residual


class Subspace(Method):
    name = "sketch-pca"

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__(settings)
        self._histories = {(side, measure): History(settings) for side in ADDRESSES for measure in _NOISE}

    def marks(self, window: Window) -> list[Mark]:
        marks = []
        for (side, measure), history in self._histories.items():
            roots = np.sqrt(window.by_bin(side, measure))  # so that busy and quiet buckets vary alike
            scores = np.zeros_like(roots)
            if self.can_judge(history):
                scores = _scores(roots, history.rows, _NOISE[measure])
            by_bin = scores.max(axis=2).min(axis=1)
            if by_bin.max() >= SUSPICIOUS:
                marks += self._intersect(window, side, measure, scores, history.rows)
            history.learn(roots[window.busy_bins], by_bin[window.busy_bins])
        return marks

    def _intersect(self, window: Window, side: Side, measure: Measure, scores: Array, past: Array) -> list[Mark]:
        """The addresses that are in an outlying bucket of every sketch, and make up most of its surplus."""
        usual = (past**2).mean(axis=0)
        piece_scores = looked_up(scores, window.bins, window.buckets(side, slice(None))).min(axis=0)
        suspects = np.flatnonzero(piece_scores >= SUSPICIOUS)
        amounts, table, marks = window.amounts[measure], window.by_bin(side, measure), []
        for group in heavy_keys(window.keys(side, suspects), amounts[suspects], _NOISE[measure], MOST_SUSPECTS):
            pieces = suspects[group]
            peak = pieces[piece_scores[pieces] == piece_scores[pieces].max()]
            peak_bin = window.bins[peak].min()
            cells = np.arange(len(usual)), window.buckets(side, peak[:1])[:, 0]
            seen = float(amounts[pieces[window.bins[pieces] == peak_bin]].sum())
            if 2 * seen >= (table[peak_bin] - usual)[cells].min():
                held, span = float(usual[cells].min()), duration(self.settings.bin_seconds)
                words = f"{seen:,.0f} {measure} in {span}, where its buckets usually hold {counted(held, measure[:-1])}"
                observation = Observation(f"{measure} in {span}", seen, measure, held)
                marks.append(self.mark(side, measure, pieces, piece_scores[peak[0]], words, observation))
        return marks


def _scores(roots: Array, past: Array, noise: float) -> Array:
    """By (bin, sketch, bucket): the surplus outside the normal subspace, against the usual squared residual."""
    centre = past.mean(axis=0)
    now = (roots - centre).swapaxes(0, 1)
    if log_score((now**2).sum(axis=2).min(axis=0).max() / noise, _ALARMING) < SUSPICIOUS:
        return np.zeros_like(roots)  # no residual is longer than the whole vector
    before = (past - centre).swapaxes(0, 1)
    components = min(_COMPONENTS, len(past) // 4, centre.shape[1] // 4)
    axes = _main_axes(before.mT @ before, components)
    along = before @ axes
    usual = nearly_highest(((before - along @ axes.mT) ** 2).sum(axis=2).T) + noise
    # A busy host is an axis by itself. Only as much of an axis is normal as has been seen.
    normal = np.clip(now @ axes, along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)) @ axes.mT
    surplus = np.clip(now - normal, 0, np.maximum(now, 0)).swapaxes(0, 1)
    return log_score(surplus**2 / usual[:, None], _ALARMING)


def _main_axes(scatter: Array, count: int) -> Array:
    """By subspace iteration: `eigh` wakes threads even for matrices this small, and crawls on a busy machine."""
    axes, squared = np.random.default_rng(0).normal(size=(scatter.shape[1], count)), scatter @ scatter
    for _ in range(_ITERATIONS):
        axes = np.linalg.qr(squared @ axes).Q
    return axes


class SketchPca(Backbone):
    name = Subspace.name
    methods = (Subspace,)
