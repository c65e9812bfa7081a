"""IF condition THEN class [weight], on inputs that `sets` has encoded."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.scorers.fuzzy.trees.kernels import LEAVES, OR, SETS, truths
from redshank.learn.scorers.scorer import Matrix, Scorer, require, require_array, require_indices

MOST_RULES = 256
FIRES_ABOVE = 0.5
_MOST_CLASSES, _TILE = 4096, 128


@dataclass(frozen=True)
class FuzzyRuleSet(Scorer):
    """A rule's strength is its weight times its condition's truth. The score is the greatest strength.

    A class is as true as its strongest rule, and the benign class is as true as the score is false.
    """

    terms: NDArray[np.int32]  # by rule and leaf, as in `trees.kernels`
    joins: NDArray[np.int32]
    codes: NDArray[np.int32]  # each rule's class
    weights: NDArray[np.float64]
    held_out: NDArray[np.int32]  # by rule and class, the rows that it decided; a last line for those that none did

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        classes = np.zeros((self.held_out.shape[1], len(rows)))
        for code, strength in zip(self.codes, self.strengths(rows), strict=True):
            np.maximum(classes[code], strength, out=classes[code])
        score = classes.max(axis=0)
        classes[0] = 1 - score
        return np.vstack([score, classes / classes.sum(axis=0)]).T

    def strengths(self, rows: Matrix) -> NDArray[np.float64]:
        """By rule and row."""
        return self.weights[:, None] * truths_of(self.terms, self.joins, rows)

    def check(self, inputs: int) -> int:
        require_array("fuzzy rules' counts", self.held_out, np.int32, None, None)
        rules, classes = len(self.held_out) - 1, self.held_out.shape[1]
        require(rules <= MOST_RULES and 2 <= classes <= _MOST_CLASSES, "the fuzzy rules or their classes are too many")
        for name, array, below in (("terms", self.terms, 2 * SETS * inputs), ("joins", self.joins, OR + 1)):
            require_array(f"fuzzy rules' {name}", array, np.int32, rules, LEAVES)
            require_indices(f"fuzzy rules' {name}", array.ravel(), array.size, below)
        require_indices("fuzzy rules' classes", self.codes, rules, classes)
        require_array("fuzzy rules' weights", self.weights, np.float64, rules)
        is_sound = ((self.weights >= 0) & (self.weights <= 1) & (self.codes > 0)).all() and self.held_out.min() >= 0
        require(is_sound, "the fuzzy rules' weights, classes or counts are out of range")
        return 1 + int(classes)


def truths_of(terms: np.ndarray, joins: np.ndarray, rows: Matrix) -> Matrix:
    """By tree and row."""
    found, work = np.empty((len(terms), len(rows)), np.float32), np.empty((LEAVES, _TILE), np.float32)
    terms, joins = (np.array(each, np.int32, order="C") for each in (terms, joins))
    truths(np.ascontiguousarray(rows), terms, joins, work, found)
    return found
