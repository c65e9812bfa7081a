"""An ordered list of rules on encoded inputs. `pipeline.rulebooks` gives the same list in the table's own units."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from redshank.learn.columns import Columns
from redshank.learn.scorers.scorer import Matrix, Scorer, require, require_array

MOST_RULES, _MOST_TERMS = 4096, 1 << 16


class Term(ABC):
    """One condition of a rule."""

    @abstractmethod
    def holds(self, columns: Columns) -> NDArray[np.bool_]: ...

    @abstractmethod
    def reads(self) -> tuple[int, ...]:
        """The inputs that it tests."""


Conjunction: TypeAlias = tuple[Term, ...]


@dataclass(frozen=True)
class Between(Term):
    """`low <= input < high`, for a step or a digit. Either is -1 where the value is missing."""

    input: int
    low: int
    high: int
    negated: bool = False

    def holds(self, columns: Columns) -> NDArray[np.bool_]:
        values = _line(columns, self.input)
        inside: NDArray[np.bool_] = (values >= self.low) & (values < self.high)
        return ~inside if self.negated else inside

    def reads(self) -> tuple[int, ...]:
        require(0 <= self.low < self.high < 1 << 16, "a rule has an empty or impossible range")
        return (self.input,)


@dataclass(frozen=True)
class Among(Term):
    """One of these inputs of a category is hot. None of them is the input for unseen and missing values."""

    inputs: tuple[int, ...]
    negated: bool = False

    def holds(self, columns: Columns) -> NDArray[np.bool_]:
        is_wanted = np.zeros(columns.width, bool)
        is_wanted[list(self.inputs)] = True
        found = is_wanted[columns.hot].any(axis=0) | columns.numbers[is_wanted[: len(columns.numbers)]].any(axis=0)
        return np.asarray(found != self.negated)

    def reads(self) -> tuple[int, ...]:
        return self.inputs


@dataclass(frozen=True)
class RuleList(Scorer):
    """The first rule whose terms all hold gives a row its class probabilities. The last rule has no terms."""

    rules: tuple[tuple[Term, ...], ...]
    probabilities: NDArray[np.float64]  # by rule and class
    held_out: NDArray[np.int32]  # by rule and class: the rows it decided among those kept out of the search

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        return self.of_columns(Columns.of(rows))

    def of_columns(self, columns: Columns) -> NDArray[np.float64]:
        return self.probabilities[first_match(self.rules, columns)]

    def check(self, inputs: int) -> int:
        require(0 < len(self.rules) <= MOST_RULES and not self.rules[-1], "the rules are too many, or lack a default")
        require_terms(self.rules, inputs)
        require_array("rules' probabilities", self.probabilities, np.float64, len(self.rules), None)
        require_array("rules' counts", self.held_out, np.int32, *self.probabilities.shape)
        is_sound = ((self.probabilities >= 0) & (self.probabilities <= 1) & (self.held_out >= 0)).all()
        require(is_sound, "the rules' probabilities or counts are out of range")
        return int(self.probabilities.shape[1])


def require_terms(rules: Sequence[Conjunction], inputs: int) -> None:
    require(sum(map(len, rules)) <= _MOST_TERMS, "the rules have too many conditions")
    reads = [term.reads() for rule in rules for term in rule]
    require(all(each and min(each) >= 0 and max(each) < inputs for each in reads), "a rule reads no known input")


def first_match(rules: Sequence[Conjunction], columns: Columns) -> NDArray[np.intp]:
    """For each row, the index of the first rule that it meets; one past the last if it meets none."""
    first = np.full(columns.length, len(rules))
    for index in reversed(range(len(rules))):
        met = np.ones(columns.length, bool)
        for term in rules[index]:
            met &= term.holds(columns)
        first[met] = index
    return first


def _line(columns: Columns, place: int) -> np.ndarray:
    return np.asarray(columns.numbers[place] if place < len(columns.numbers) else (columns.hot == place).any(axis=0))
