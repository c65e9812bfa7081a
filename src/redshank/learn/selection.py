"""Choosing columns, after Sailaja, Kiran Kumar and Sita Rama Murty: a correlation filter and a rough-set reduct."""

from collections.abc import Callable

import numpy as np
import polars as pl

from redshank.learn.encoding import Encoder
from redshank.learn.sampling import stratified

_MOST_ROWS = 100_000


def correlation_filter(frame: pl.DataFrame, codes: np.ndarray, limit: float = 0.8) -> list[str]:
    """Of two numeric columns that correlate above the limit, keep the one that says more about the class.

    Columns are compared as detectors see them, after the logarithm. Categories stay, and constant numbers go.
    """
    frame, codes = _sample(frame, codes)
    encoder = Encoder.fit(frame, frame)
    numbers = encoder(frame)[:, : len(encoder.numbers)].astype(np.float64)
    varied = np.flatnonzero(np.ptp(numbers, axis=0) > 0)
    scaled = (numbers[:, varied] - numbers[:, varied].mean(axis=0)) / numbers[:, varied].std(axis=0)
    correlations = np.abs(scaled.T @ scaled) / len(scaled)
    between_classes = sum(np.sum(codes == code) * scaled[codes == code].mean(axis=0) ** 2 for code in np.unique(codes))
    kept: list[int] = []
    for column in np.argsort(-np.round(between_classes, 6), kind="stable"):
        if not np.any(correlations[column, kept] > limit):
            kept.append(column)
    names = {each.name for each in encoder.categories} | {encoder.numbers[index].name for index in varied[kept]}
    return [name for name in frame.columns if name in names] or frame.columns[:1]


def rough_set_reduct(frame: pl.DataFrame, codes: np.ndarray, bins: int = 10, tolerance: float = 0.001) -> list[str]:
    """Add the column that most raises the dependency degree, until that is within `tolerance` of all columns'.

    The degree is the share of rows whose class the chosen columns settle, with numbers cut into bins.
    """
    if len(np.unique(codes)) < 2:
        raise ValueError("a rough-set reduct needs labels with two or more classes")
    frame, codes = _sample(frame, codes)
    columns = {column.name: _discretised(column, bins) for column in frame}
    groups = finest = np.zeros(len(codes), np.int64)
    for values in columns.values():
        finest = _refined(finest, values)
    goal = _dependency(finest, codes)[0] - tolerance
    while len(columns) == frame.width or _dependency(groups, codes)[0] < goal:
        best = max(columns, key=lambda name: _dependency(_refined(groups, columns[name]), codes))
        groups = _refined(groups, columns.pop(best))
    return [name for name in frame.columns if name not in columns]


SELECTORS: dict[str, Callable[[pl.DataFrame, np.ndarray], list[str]]] = {
    "correlation": correlation_filter,
    "rough-set": rough_set_reduct,
}


def _sample(frame: pl.DataFrame, codes: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
    chosen = stratified(codes, _MOST_ROWS, np.random.default_rng(0))
    return frame[chosen], codes[chosen]


def _discretised(column: pl.Series, bins: int) -> np.ndarray:
    """Bins of equal frequency, in which equal values stay together. Missing values have their own."""
    if column.dtype.is_numeric() and column.n_unique() > bins:
        ranks = (column.rank("min") - 1).fill_null(len(column)).cast(pl.Int64)
        return (ranks * bins // len(column)).to_numpy()
    return column.cast(pl.String).rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def _refined(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.unique(groups * (values.max() + 1) + values, return_inverse=True)[1]


def _dependency(groups: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """The degree and, to break ties, the mean share of a row's group that has its class."""
    cells = _refined(groups, codes)
    agreeing = np.bincount(cells)[cells] / np.bincount(groups)[groups]
    return float(np.mean(agreeing == 1)), float(agreeing.mean())
