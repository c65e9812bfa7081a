"""Training rows as small whole numbers, which is how rule learners search them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redshank.learn.encoding import Encoder, Stepped
from redshank.learn.scorers.rules import Among, Between, Conjunction, Term
from redshank.learn.scorers.scorer import Matrix


class Field(NamedTuple):
    column: str
    kind: Literal["number", "digit", "category"]
    input: int  # its place among the encoded inputs; for a category, that of the unseen and missing values
    codes: tuple[int, ...]  # for each level: the step or digit, with -1 for missing, or else the category's input

    @property
    def size(self) -> int:
        return len(self.codes)

    def term(self, low: int, high: int, negated: bool = False) -> Term:
        """`low <= level < high`, which must hold for some levels and not for all."""
        inside, outside = self.codes[low:high], self.codes[:low] + self.codes[high:]
        if -1 in inside or (self.kind == "category" and self.input in inside):
            inside, negated = outside, not negated  # what has no value can only be named by what it is not
        if self.kind == "category":
            return Among(tuple(sorted(inside)), negated)
        return Between(self.input, inside[0], inside[-1] + 1, negated)


class Boxes(NamedTuple):
    """Candidate rules: `low <= level < high` in every field, which is the last axis. A full range tests nothing."""

    low: NDArray[np.int64]
    high: NDArray[np.int64]

    def at(self, index: int | np.ndarray | None) -> "Boxes":
        return Boxes(self.low[index], self.high[index])


@dataclass(frozen=True)
class Table:
    fields: tuple[Field, ...]
    levels: NDArray[np.uint8]  # by field and row
    codes: np.ndarray  # each row's class, with 0 for benign
    classes: int

    @classmethod
    def of(cls, encoder: Encoder, rows: Matrix, codes: np.ndarray, classes: int) -> "Table":
        """From the rows that a `stepped` encoder made."""
        fields, levels = zip(*_fields(encoder, rows), strict=True)
        return cls(fields, np.array(levels, np.uint8), codes, classes)

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.array([field.size for field in self.fields])

    @property
    def class_sizes(self) -> NDArray[np.int64]:
        return np.bincount(self.codes, minlength=self.classes)

    def only(self, chosen: np.ndarray) -> "Table":
        return replace(self, levels=np.ascontiguousarray(self.levels[:, chosen]), codes=self.codes[chosen])

    def ranked(self, is_wanted: np.ndarray) -> "Table":
        """With each category's values in order of their share of wanted rows, so that the best sets are ranges."""
        fields, levels = list(self.fields), self.levels.copy()
        for index, field in enumerate(fields):
            if field.kind == "category":
                wanted, seen = (np.bincount(levels[index], each, field.size) for each in (is_wanted, None))
                order = np.argsort(wanted / (seen + 1), kind="stable")
                fields[index] = field._replace(codes=tuple(field.codes[level] for level in order))
                levels[index] = np.argsort(order)[levels[index]]
        return replace(self, fields=tuple(fields), levels=levels)

    def tested(self, boxes: Boxes) -> NDArray[np.bool_]:
        """Which fields the boxes narrow."""
        return (boxes.low > 0) | (boxes.high < self.sizes)

    def inside(self, box: Boxes) -> NDArray[np.bool_]:
        """The rows of one box."""
        tested = self.tested(box)
        levels = self.levels[tested]
        return np.asarray(((levels >= box.low[tested, None]) & (levels < box.high[tested, None])).all(axis=0))

    def conjunction(self, box: Boxes) -> Conjunction:
        """One box that is not empty, as a rule to save."""
        return tuple(self.fields[at].term(box.low[at], box.high[at]) for at in np.flatnonzero(self.tested(box)))


def _fields(encoder: Encoder, rows: Matrix) -> Iterator[tuple[Field, np.ndarray]]:
    steps = [(each.name, "number", len(each.cuts) + 1) for each in encoder.numbers if isinstance(each, Stepped)]
    digits = [(each.name, "digit", each.base) for each in encoder.digits for _ in range(each.places)]
    for place, (name, kind, size) in enumerate(steps + digits):
        least = int(rows[:, place].min(initial=0))
        yield Field(name, kind, place, tuple(range(least, size))), rows[:, place] - least  # type: ignore[arg-type]
    first = len(steps + digits)
    for category in encoder.categories:
        other = first + len(category.values)
        field = Field(category.name, "category", other, tuple(range(first, other + 1)))
        yield field, rows[:, first : other + 1].argmax(axis=1)
        first = other + 1
