"""One rule: grown on two thirds of the rows, and pruned on the rest."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from redshank.learn.rules.induction.tallying.kernels import tally

_LEAST_GAIN, _LARGEST = 1e-9, (1 << 16) - 1


class Condition(NamedTuple):
    """Holds where `low <= value <= high`."""

    column: int
    low: int
    high: int


Conjunction: TypeAlias = tuple[Condition, ...]


class Table(NamedTuple):
    values: np.ndarray  # uint16, a line for each column
    sizes: np.ndarray  # each column's values are below its size
    is_ordered: np.ndarray  # an ordered column is cut at a value, and any other is tested for equality

    def meets(self, condition: Condition, rows: np.ndarray) -> np.ndarray:
        values = self.values[condition.column].take(rows)
        holds: np.ndarray = (values >= condition.low) & (values <= condition.high)
        return holds

    def possible_conditions(self) -> int:
        return int(np.where(self.is_ordered, 2 * (self.sizes - 1), self.sizes).sum())


class Examples(NamedTuple):
    """Rows of a table, for or against one class."""

    table: Table
    rows: np.ndarray
    is_positive: np.ndarray
    weights: np.ndarray

    def only(self, places: np.ndarray) -> "Examples":
        return Examples(self.table, self.rows.take(places), self.is_positive.take(places), self.weights.take(places))

    def totals(self) -> tuple[int, int]:
        """The positive weight, and the negative."""
        positive = int(self.weights @ self.is_positive)
        return positive, int(self.weights.sum()) - positive

    def covered_by(self, rule: Conjunction) -> np.ndarray:
        """Places among these examples."""
        if not rule:
            return np.arange(len(self.rows))
        places = np.flatnonzero(self.table.meets(rule[0], self.rows))
        for condition in rule[1:]:
            places = places.compress(self.table.meets(condition, self.rows.take(places)))
        return places

    def split(self, random: np.random.Generator) -> tuple["Examples", "Examples"]:
        """Two thirds of each side to grow on, and the rest to prune on. A row's repeats are dealt out like rows."""
        held = (self.weights + random.integers(3, size=len(self.rows), dtype=np.uint8)) // 3
        positives = random.permutation(np.flatnonzero(self.is_positive))  # may be too few to leave to chance
        held[positives] = np.diff(self.weights[positives].cumsum() // 3, prepend=0)
        return self._weighted(self.weights - held), self._weighted(held)

    def _weighted(self, weights: np.ndarray) -> "Examples":
        return self._replace(weights=weights).only(np.flatnonzero(weights > 0))


def grown(examples: Examples, rule: Conjunction = ()) -> Conjunction:
    """Add the condition of greatest FOIL gain, until no negative is covered or nothing gains."""
    examples = examples.only(examples.covered_by(rule)) if rule else examples
    while condition := _best_condition(examples):
        rule, examples = (*rule, condition), examples.only(examples.covered_by((condition,)))
    return rule


def pruned(rule: Conjunction, examples: Examples) -> Conjunction:
    """The beginning of the rule with the best (p - n) / (p + n). Laplace's correction settles it where p is small."""
    return _best_beginning(rule, [(p - n) / (p + n + 2) for p, n in _totals_by_length(rule, examples)])


def pruned_for_accuracy(rule: Conjunction, examples: Examples) -> Conjunction:
    """The beginning with the fewest errors. Given what no other rule covers, these are the errors of the whole set."""
    return _best_beginning(rule, [p - n for p, n in _totals_by_length(rule, examples)])


def _best_beginning(rule: Conjunction, worths: list[float]) -> Conjunction:
    return rule[: 1 + worths.index(max(worths))] if rule else rule


def _totals_by_length(rule: Conjunction, examples: Examples) -> Iterator[tuple[int, int]]:
    for condition in rule:
        examples = examples.only(examples.covered_by((condition,)))
        yield examples.totals()


def _best_condition(examples: Examples) -> Condition | None:
    table, (positive, negative) = examples.table, examples.totals()
    if not positive or not negative:
        return None
    equal = np.zeros((2, len(table.sizes), table.sizes.max()), np.int64)
    tally(table.values, examples.rows, examples.is_positive, examples.weights, equal)
    # The best condition ends at a value that some positive has.
    columns, values = np.nonzero(equal[1])
    at, up_to = equal[:, columns, values], equal.cumsum(axis=2)[:, columns, values]
    onwards = np.array([[negative], [positive]]) - up_to + at
    n, p = np.where(table.is_ordered[columns], [up_to, onwards], at).swapaxes(0, 1)
    gains = p * np.log2(p / (p + n) * (positive + negative) / positive)
    is_onwards, best = np.unravel_index(gains.argmax(), gains.shape)
    if gains[is_onwards, best] < _LEAST_GAIN:
        return None
    column, value = int(columns[best]), int(values[best])
    if not table.is_ordered[column]:
        return Condition(column, value, value)
    # A cut lies half-way to the nearest value that it shuts out.
    taken = np.flatnonzero(equal[:, column].any(axis=0))
    if is_onwards:
        return Condition(column, int(taken[taken < value][-1] + value + 2) // 2, _LARGEST)
    return Condition(column, 0, int(taken[taken > value][0] + value - 1) // 2)
