"""One tree of yes-or-no questions."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field
from sklearn.tree import DecisionTreeClassifier

from redshank.learn.contract import Classifier, Training
from redshank.learn.encoding import Encoder, Number
from redshank.learn.sampling import sampled
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.learn.scorers.trees import Trees, export_forest
from redshank.learn.scorers.trees.counted import CountedTree, descents
from redshank.learn.settings import Count
from redshank.learn.units import encoded, largest_values, roundest

_MOST_HELD_OUT, _SMALLEST_SHARED_CLASS = 5_000, 30


@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTree(Classifier):
    """CART (Breiman et al. 1984), splitting by information gain as C4.5 does."""

    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    max_rows: Count = 500_000
    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.05  # the share of rows that the rules are measured on

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        self._encoding = super()._encoder(frame, benign)
        return self._encoding

    def fit_scorer(self, training: Training) -> Scorer:
        is_held = _held_out(training, self.held_out)
        fitted, held = sampled(training.only(~is_held), self.max_rows), training.only(is_held)
        grown = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            random_state=training.seed(),
        ).fit(fitted.rows, fitted.codes)
        tree = _with_round_thresholds(export_forest(grown, training.classes), fitted.rows, self._encoding)
        return Classified(CountedTree.of(tree, held.rows, held.codes) if is_held.any() else tree)


def _held_out(training: Training, share: float) -> np.ndarray:
    """A rare class needs every row that it has."""
    is_held, share = np.zeros(len(training.codes), bool), min(share, _MOST_HELD_OUT / len(training.codes))
    for code in np.flatnonzero(np.bincount(training.codes) >= _SMALLEST_SHARED_CLASS) if share else ():
        rows = training.random.permutation(np.flatnonzero(training.codes == code))
        is_held[rows[: round(share * len(rows))]] = True
    return is_held


def _with_round_thresholds(tree: Trees, rows: Matrix, encoder: Encoder) -> Trees:
    """Each moves to the roundest number near the middle of its gap, so no training row changes sides."""
    thresholds, nearest = tree.thresholds.copy(), _nearest_on_the_left(tree, rows)
    for index, number in enumerate(encoder.numbers):
        if len(nodes := np.flatnonzero((tree.inputs == index) & ~tree.is_leaf)):
            reach = (thresholds[nodes] - nearest[nodes]) / 2
            lows, highs = (largest_values(number, thresholds[nodes] + side * reach).tolist() for side in (-1, 1))
            values = np.array([roundest(low, high) for low, high in zip(lows, highs, strict=True)])
            inputs, whole = encoded(number, values), encoded(number, np.floor(values))
            inputs = np.where(_is_whole(number, rows[:, index]) & (whole >= nearest[nodes]), whole, inputs)
            thresholds[nodes] = np.where(inputs >= nearest[nodes], inputs, thresholds[nodes])
    return replace(tree, thresholds=thresholds)


def _is_whole(number: Number, inputs: np.ndarray) -> bool:
    distinct = np.unique(inputs)
    distinct = distinct[distinct != encoded(number, [number.usual])][:: 1 + len(distinct) // 200]
    return bool((encoded(number, np.floor(largest_values(number, distinct))) == distinct).all())


def _nearest_on_the_left(tree: Trees, rows: Matrix) -> np.ndarray:
    nearest = np.full(len(tree.lefts), -np.inf, np.float32)
    for moving, nodes in descents(tree, rows):
        values = rows[moving, tree.inputs[nodes]]
        np.maximum.at(nearest, nodes, np.where(values <= tree.thresholds[nodes], values, -np.inf))
    return nearest
