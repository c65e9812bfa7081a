"""From a table's columns to a matrix. Written once for every detector, and saved with the model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from redshank.learn.scorers.scorer import Matrix
from redshank.schema.errors import RedshankError
from redshank.schema.wording import listed

_MOST_CATEGORIES = 64
_LARGEST_LOG = 50.0  # where infinity lands: beyond any count or rate


@dataclass(frozen=True)
class Number:
    """Heavy tails are tamed by a signed logarithm, which is then centred and scaled on the benign rows."""

    name: str
    centre: float
    scale: float
    usual: float  # the benign median, as in the table; it also stands in for a missing value


@dataclass(frozen=True)
class Category:
    """One input for each common value, and one for all the rest, unseen and missing ones included."""

    name: str
    values: tuple[str, ...]
    usual: str | None


@dataclass(frozen=True)
class Encoder:
    numbers: tuple[Number, ...]
    categories: tuple[Category, ...]

    @classmethod
    def fit(cls, frame: pl.DataFrame, benign: pl.DataFrame) -> "Encoder":
        """Categories come from all rows, so that those of attacks stay apart."""
        is_number = {name: kind.is_numeric() or kind == pl.Boolean for name, kind in frame.schema.items()}
        return cls(
            tuple(_fit_number(benign[name], frame[name]) for name in frame.columns if is_number[name]),
            tuple(_fit_category(benign[name], frame[name]) for name in frame.columns if not is_number[name]),
        )

    @property
    def columns(self) -> list[str]:
        return [column.name for column in (*self.numbers, *self.categories)]

    @property
    def owners(self) -> list[str]:
        """For each input of the matrix, the column that it comes from."""
        repeated = (category.name for category in self.categories for _ in range(len(category.values) + 1))
        return [*(number.name for number in self.numbers), *repeated]

    def __call__(self, frame: pl.DataFrame) -> Matrix:
        if missing := [name for name in self.columns if name not in frame.schema]:
            raise RedshankError(f"the model was trained on other columns; this input lacks {listed(missing, most=8)}")
        rows = np.zeros((len(frame), len(self.owners)), np.float32)
        if self.numbers:
            usual = (pl.col(each.name).cast(pl.Float32).fill_nan(None).fill_null(each.usual) for each in self.numbers)
            centres, scales = np.array([(each.centre, each.scale) for each in self.numbers], np.float32).T
            rows[:, : len(self.numbers)] = (_tame(frame.select(usual).to_numpy()) - centres) / scales
        first = len(self.numbers)
        for category in self.categories:
            codes = frame[category.name].cast(pl.String).cast(pl.Enum(category.values), strict=False).to_physical()
            rows[np.arange(len(frame)), first + codes.cast(pl.Int64).fill_null(len(category.values)).to_numpy()] = 1
            first += len(category.values) + 1
        return rows


def _tame(values: np.ndarray) -> np.ndarray:
    tamed: np.ndarray = np.copysign(np.minimum(np.log1p(np.abs(values)), _LARGEST_LOG), values)
    return tamed


def _fit_number(benign: pl.Series, every: pl.Series) -> Number:
    own, others = (column.cast(pl.Float64).drop_nulls().to_numpy() for column in (benign, every))
    own, others = own[np.isfinite(own)], others[np.isfinite(others)]
    if not len(own):
        return Number(benign.name, 0.0, 1.0, 0.0)
    # A column that hardly varies among benign rows must not drown all the others when it does.
    scale = max(_tame(own).std(), 0.25 * _tame(others).std()) or 1.0
    return Number(benign.name, float(_tame(own).mean()), float(max(scale, 1e-6)), float(np.median(own)))


def _fit_category(benign: pl.Series, every: pl.Series) -> Category:
    def commonest(column: pl.Series) -> list[str]:
        counts = column.cast(pl.String).drop_nulls().alias("value").value_counts()
        return counts.sort("count", "value", descending=[True, False])["value"].head(_MOST_CATEGORIES).to_list()

    return Category(benign.name, tuple(commonest(every)), next(iter(commonest(benign)), None))
