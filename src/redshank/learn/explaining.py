"""Which columns drove a score. Works for any model, by scoring rows that are partly put back to the usual."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.learn.model import Model
from redshank.learn.scorers.tiers import Tiers

_LEAST_SHARE = 0.1  # of the strongest column's effect


class Driver(NamedTuple):
    column: str
    seen: float | str | None
    usual: float | str | None
    effect: float  # in units of the score


def drivers(model: Model, rows: pl.DataFrame, most: int = 3) -> list[Driver]:
    """The columns that raise these few rows' scores the most, strongest first, each with a typical value of its own."""
    effects, usual = _effects(_alarming(model), rows), _usual(model)
    means = effects.mean(axis=1)
    found = []
    for index in np.argsort(-means, kind="stable")[:most]:
        if means[index] > max(_LEAST_SHARE * means.max(), 0):
            column = model.encoder.columns[index]
            raised = rows[column].filter(effects[index] > 0).sort()
            found.append(Driver(column, raised[len(raised) // 2], usual[column], float(means[index])))
    return found


def _alarming(model: Model) -> Model:
    """Of two fits, the one that raises the alarms. Rows put back to the usual would be scored by the other."""
    if isinstance(tiers := model.scorer, Tiers) and model.threshold >= tiers.gate:
        return replace(model, scorer=tiers.upper)
    return model


def _usual(model: Model) -> dict[str, float | str | None]:
    encoder = model.encoder
    usual = {each.name: each.usual for part in (encoder.numbers, encoder.categories) for each in part}
    return dict.fromkeys(encoder.columns) | usual


def _effects(model: Model, rows: pl.DataFrame) -> np.ndarray:
    """By column and row: the mean of the fall when only that column is usual, and its rise when only it is not.

    The fall by itself would be zero wherever two columns say the same.
    """
    encoder = model.encoder
    seen, usual = encoder(rows), encoder(pl.DataFrame([_usual(model)]))
    is_own = (np.array(encoder.columns)[:, None] == np.array(encoder.owners))[:, None, :]

    def scores(matrix: np.ndarray) -> np.ndarray:
        flat = np.ascontiguousarray(matrix.reshape(-1, matrix.shape[-1]))
        return model.lone_outputs(flat)[:, 0].astype(np.float64).reshape(matrix.shape[:-1])

    fall = scores(seen) - scores(np.where(is_own, usual, seen))
    rise = scores(np.where(is_own, seen, usual)) - scores(usual)
    differs = (is_own & (seen != usual)).any(axis=2)
    return np.where(differs, (fall + rise) / 2, 0)
