"""Lines in pictures of address or port against time, after Fontugne and Fukuda 2011."""

import numpy as np

from redshank.detect.backbone.backbone import Backbone
from redshank.detect.backbone.method import SUSPICIOUS, History, Mark, Method, log_score, nearly_highest
from redshank.detect.backbone.sketching import Array, heavy_keys, scramble
from redshank.detect.backbone.window import BINS, TICKS, Feature, Window
from redshank.schema.findings import Observation
from redshank.schema.settings import BackboneSettings

_PICTURES: dict[Feature, str] = {"dst_ip": "addresses", "dst_port": "ports"}
_NEAR = 4  # values this close may be neighbours on a line; wider gaps are squeezed
_ANGLES = np.linspace(0, np.pi, 180, endpoint=False)
_DIAGONAL = 2 * TICKS  # no line is further from the origin
_NOISE = 10  # points that fall in line anywhere
_ALARMING = 9  # times the usual longest line


class Lines(Method):
    name = "hough"

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__(settings)
        self._histories = {feature: History(settings, BINS) for feature in _PICTURES}

    def marks(self, window: Window) -> list[Mark]:
        return [mark for feature in _PICTURES for mark in self._judge(window, feature)]

    def _judge(self, window: Window, feature: Feature) -> list[Mark]:
        history, unit, marks = self._histories[feature], _PICTURES[feature], []
        lines = [_strongest_line(window, feature, each) for each in self._pictures(window, feature)]
        usual = float(nearly_highest(history.rows)) if self.can_judge(history) else np.inf
        for pieces, points in lines:
            if (score := float(log_score(points / (usual + _NOISE), _ALARMING))) >= SUSPICIOUS:
                words = f"{points:,} neighbouring {unit} lie on one line against time, and usually {usual:,.0f} do"
                observation = Observation(f"{unit} in a line", points, unit, usual)
                marks.append(self.mark("src_ip", "flows", pieces, score, words, observation))
        history.learn_window(np.array(max((points for _, points in lines), default=0)), marks)
        return marks

    def _pictures(self, window: Window, feature: Feature) -> list[Array]:
        """The pieces that each source draws, without its lone specks. Only the fullest pictures are searched."""
        pieces = np.flatnonzero(window.amounts["flows"])
        sources = window.keys("src_ip", pieces)
        points = scramble(sources) + window.keys(feature, pieces)  # each source's values, in a stretch of their own
        distinct = np.sort(points)
        distinct = distinct[np.diff(distinct, prepend=distinct[:1] - np.uint64(1)) > 0]
        pairs = np.flatnonzero(np.diff(distinct) <= _NEAR)
        if len(pairs) < _NOISE:
            return []
        joined = distinct[np.union1d(pairs, pairs + 1)]
        places = np.minimum(np.searchsorted(joined, points), len(joined) - 1)
        kept = np.flatnonzero(joined[places] == points)
        weights = 1 / np.bincount(places[kept])[places[kept]]  # a value counts once, however many flows have it
        fullest = heavy_keys(sources[kept], np.round(weights * 2**20), (_NOISE - 0.5) * 2**20, self.settings.buckets)
        return [pieces[kept[group]] for group in fullest]


def _strongest_line(window: Window, feature: Feature, pieces: Array) -> tuple[Array, int]:
    """The pieces on it, and how many values they have. Each value is drawn where it first appears."""
    values, which = np.unique(window.keys(feature, pieces), return_inverse=True)
    x = np.full(len(values), TICKS)
    np.minimum.at(x, which, window.ticks[pieces])
    heights = np.minimum(np.diff(values, prepend=values[:1]), _NEAR).cumsum().astype(np.int64)
    y = heights * TICKS // (heights[-1] + 1)
    pixels, pixel_of, brightness = np.unique(x * TICKS + y, return_inverse=True, return_counts=True)
    on_line = _transform(*np.divmod(pixels, TICKS), brightness)[pixel_of]
    return pieces[on_line[which]], int(on_line.sum())


def _transform(x: Array, y: Array, brightness: Array) -> Array:
    """Every pixel votes for each line through it. Which pixels are on the winner, drawn three pixels wide?"""
    distances = np.rint(np.outer(np.cos(_ANGLES), x) + np.outer(np.sin(_ANGLES), y)).astype(np.int64) + _DIAGONAL
    cells = distances + 2 * _DIAGONAL * np.arange(len(_ANGLES))[:, None]
    votes = np.bincount(cells.ravel(), np.tile(brightness, len(_ANGLES)))
    best = int(np.convolve(votes, np.ones(3))[1:-1].argmax())
    on_line: Array = np.abs(cells[best // (2 * _DIAGONAL)] - best) <= 1
    return on_line


class Hough(Backbone):
    name = Lines.name
    methods = (Lines,)
