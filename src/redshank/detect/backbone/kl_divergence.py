"""Divergence of hashed feature histograms, after Brauckhoff et al. 2009."""

import numpy as np

from redshank.detect.backbone.backbone import Backbone
from redshank.detect.backbone.method import MOST_SUSPECTS, SUSPICIOUS, History, Mark, Method, log_score, nearly_highest
from redshank.detect.backbone.sketching import Array, heavy_keys, looked_up
from redshank.detect.backbone.window import ADDRESSES, BINS, Feature, Window
from redshank.schema.findings import Observation
from redshank.schema.settings import BackboneSettings
from redshank.schema.wording import duration

_FEATURES: dict[Feature, str] = {
    "src_ip": "sources",
    "dst_ip": "destinations",
    "src_port": "source ports",
    "dst_port": "destination ports",
}
_SMOOTHING = 0.2  # of the reference is spread evenly, so that no bucket is impossible
_NOISE = 60  # flows times nats, which any link may show
_ALARMING = 25  # times the usual divergence
_EXPLAINED = 0.8  # of a divergence is traced to buckets
_LEAST_SUPPORT = 0.05  # of the flows behind a divergence, for an address to be named


class Histograms(Method):
    name = "kl-divergence"

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__(settings)
        self._history = History(settings)

    def marks(self, window: Window) -> list[Mark]:
        counts = np.stack([window.by_bin(feature, "flows") for feature in _FEATURES], axis=1)
        scores, marks = np.zeros(BINS), []
        most = counts[:, 0, 0].sum(axis=1).max() * np.log(self.settings.buckets / _SMOOTHING)  # that it could diverge
        if self.can_judge(self._history) and log_score(most / _NOISE, _ALARMING) >= SUSPICIOUS:
            reference = _reference(self._history.rows)
            usual = nearly_highest(_divergence(self._history.rows, reference)) + _NOISE
            times_usual = _divergence(counts, reference) / usual
            scores = log_score(times_usual.max(axis=1), _ALARMING)
            for number in np.flatnonzero(scores >= SUSPICIOUS).tolist():
                worst = int(times_usual[number].argmax())
                feature = list(_FEATURES)[worst]
                marks += self._extract(
                    window, number, feature, counts[number, worst], reference[worst], times_usual[number, worst]
                )
        self._history.learn(counts[window.busy_bins], scores[window.busy_bins])
        return marks

    def _extract(
        self, window: Window, number: int, feature: Feature, counts: Array, reference: Array, times_usual: float
    ) -> list[Mark]:
        """Take the flows that most histograms put in a guilty bucket, and name the addresses frequent among them."""
        is_guilty = _guilty(counts, reference)
        pieces = np.flatnonzero((window.bins == number) & window.amounts["flows"])
        votes = looked_up(is_guilty[None], np.array(0), window.buckets(feature, pieces)).mean(axis=0)
        pieces, marks = pieces[votes > 0.5], []
        behind, flows = len(pieces), counts[0].sum()
        seen = 100 * float(np.median((counts * is_guilty).sum(axis=1)) / flows)
        usual = 100 * float(np.median((reference * is_guilty).sum(axis=1)))
        words = (
            f"the mix of {_FEATURES[feature]} shifted: buckets that usually take {usual:.0f}% of flows "
            f"took {seen:.0f}% of {flows:,.0f} in {duration(self.settings.bin_seconds)}"
        )
        observation = Observation(f"flows with these {_FEATURES[feature]}", seen, "%", usual)
        for side in ADDRESSES:
            named = np.zeros(len(pieces), bool)
            keys = window.keys(side, pieces)
            for group in heavy_keys(keys, np.ones(len(keys)), _LEAST_SUPPORT * behind, MOST_SUSPECTS):
                if (score := float(log_score(times_usual * len(group) / behind, _ALARMING))) >= SUSPICIOUS:
                    marks.append(self.mark(side, "flows", pieces[group], score, words, observation))
                    named[group] = True
            pieces = pieces[~named]
        return marks


def _reference(past: Array) -> Array:
    totals = past.sum(axis=0)
    shares: Array = totals / np.maximum(totals.sum(axis=-1, keepdims=True), 1)
    return shares


def _terms(counts: Array, reference: Array) -> Array:
    """Each bucket's part in the divergence, times the number of flows: a few flows prove little."""
    smoothed = (1 - _SMOOTHING) * reference + _SMOOTHING / reference.shape[-1]
    expected = np.maximum(counts.sum(axis=-1, keepdims=True), 1) * smoothed
    terms: Array = counts * np.log(np.maximum(counts, 1) / expected)
    return terms


def _divergence(counts: Array, reference: Array) -> Array:
    """By (bin, feature): what at least half of the sketches show."""
    by_sketch = np.sort(_terms(counts, reference).sum(axis=-1), axis=-1)
    return by_sketch[..., by_sketch.shape[-1] // 2]


def _guilty(counts: Array, reference: Array) -> Array:
    """In each sketch, the fewest buckets that account for most of the divergence."""
    terms = np.maximum(_terms(counts, reference), 0)
    ranked = -np.sort(-terms, axis=1)
    needed = (ranked.cumsum(axis=1) >= _EXPLAINED * ranked.sum(axis=1, keepdims=True)).argmax(axis=1)
    guilty: Array = (terms > 0) & (terms >= np.take_along_axis(ranked, needed[:, None], axis=1))
    return guilty


class KlDivergence(Backbone):
    name = Histograms.name
    methods = (Histograms,)
