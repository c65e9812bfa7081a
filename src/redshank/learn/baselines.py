"""What a detector has to beat: always giving the same answer, and looking at a single column (Holte's 1R)."""

from typing import NamedTuple

import numpy as np
import polars as pl

_MOST_ROWS = 60_000
_QUANTILES = np.linspace(0, 1, 33)


class Verdicts(NamedTuple):
    """For each row, or for each bin of a column."""

    scores: np.ndarray  # the share of attacks
    classes: np.ndarray

    @classmethod
    def of(cls, bins: np.ndarray, size: int, codes: np.ndarray) -> "Verdicts":
        """An alarm where attacks are the majority, named after the commonest. An empty bin follows the whole."""
        counts = np.zeros((size, max(codes.max(), 1) + 1))
        np.add.at(counts, (bins, codes), 1)
        counts[~counts.any(axis=1)] = counts.sum(axis=0)
        shares = 1 - counts[:, 0] / counts.sum(axis=1)
        return cls(shares, np.where(shares > 0.5, 1 + counts[:, 1:].argmax(axis=1), 0))

    def at(self, bins: np.ndarray) -> "Verdicts":
        return Verdicts(self.scores[bins], self.classes[bins])


class Majority:
    notes = ("gives every row the commoner answer of the training rows, alarm or none",)

    def __init__(self, codes: np.ndarray) -> None:
        self._verdict = Verdicts.of(np.zeros_like(codes), 1, codes)

    def __call__(self, features: pl.DataFrame) -> Verdicts:
        return self._verdict.at(np.zeros(len(features), int))


class OneRule:
    """A verdict for each value of one column, or for each range of its numbers."""

    def __init__(self, column: pl.Series, codes: np.ndarray) -> None:
        self.column, self.notes = column.name, (f"looks only at {column.name}",)
        self._edges = _edges(column.to_numpy(), codes) if column.dtype.is_numeric() else None
        self._values = pl.Enum(column.cast(pl.String).drop_nulls().unique() if self._edges is None else [])
        self._other = len(self._values.categories) if self._edges is None else len(self._edges) + 1
        self._verdicts = Verdicts.of(self._bins(column), self._other + 1, codes)

    def __call__(self, features: pl.DataFrame) -> Verdicts:
        return self._verdicts.at(self._bins(features[self.column]))

    def _bins(self, column: pl.Series) -> np.ndarray:
        if self._edges is None:
            places = column.cast(pl.String).cast(self._values, strict=False).to_physical()
            return places.cast(pl.Int64).fill_null(self._other).to_numpy()
        values = column.to_numpy()
        return np.where(np.isnan(values), self._other, np.searchsorted(self._edges, values))


class ColumnSkill(NamedTuple):
    column: str
    accuracy: float
    worse_rate: float  # the lower of its detection rate and its specificity


def column_skills(features: pl.DataFrame, codes: np.ndarray, random: np.random.Generator) -> list[ColumnSkill]:
    """Each column's rule is made on half the rows and tried on the rest, or a column of identifiers would win."""
    sample = random.permutation(len(codes))[:_MOST_ROWS]
    made, tried = sample[::2], sample[1::2] if len(sample) > 1 else sample
    making, trying, is_attack = features[made], features[tried], codes[tried] > 0
    skills = []
    for column in making:
        right = (OneRule(column, codes[made])(trying).classes > 0) == is_attack
        rates = (right[side].sum() / max(side.sum(), 1) for side in (is_attack, ~is_attack))
        skills.append(ColumnSkill(column.name, float(right.mean()), float(min(rates))))
    return skills


def best_rule(features: pl.DataFrame, codes: np.ndarray, random: np.random.Generator) -> OneRule:
    best = max(column_skills(features, codes, random), key=lambda skill: skill.accuracy)
    return OneRule(features[best.column], codes)


def _edges(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Between the quantiles of the benign rows and of the attacks, taken apart so that rare attacks get bins too."""
    sides = (values[np.isfinite(values) & side] for side in (codes == 0, codes > 0))
    marks = np.unique([np.quantile(side, _QUANTILES, method="nearest") for side in sides if len(side)])
    return np.asarray(marks[:-1] / 2 + marks[1:] / 2)
