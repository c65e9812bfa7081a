"""A fitted detector, as plain data."""

import functools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from redshank.learn.encoding import Encoder
from redshank.learn.history import MOST_EARLIER, History, Windows, window_width
from redshank.learn.matching import match_columns
from redshank.learn.scorers.scorer import Matrix, Scorer, require
from redshank.learn.state import State
from redshank.schema.errors import DataError

NOVEL = "anomaly"
"""What is predicted for an alarm that no known class explains."""

_BLOCK_ROWS, _BLOCK_CELLS = 1 << 14, 1 << 22


@dataclass(frozen=True)
class Model:
    """The scorer's first output is the score. Any others are the probabilities of `classes`, the benign one first."""

    encoder: Encoder
    scorer: Scorer
    classes: tuple[str, ...]
    threshold: float
    about: Mapping[str, Any]  # the detector, its settings and seed, the data, and notes on sampling and calibration
    baseline: State | None = None  # of the site whose traffic it was trained on
    history: int = 0  # how many earlier rows of its host the scorer takes with each row

    def outputs(self, frame: pl.DataFrame, past: History | None = None) -> np.ndarray:
        """The scorer's outputs for each row, computed in blocks on every core."""
        matched = match_columns(frame, self.encoder)
        size = min(_BLOCK_ROWS, _BLOCK_CELLS // window_width(self.encoder.width, self.history))
        parts = [slice(first, first + size) for first in range(0, max(len(frame), 1), size)]
        if not self.history:
            return _on_every_core(lambda part: self._block_outputs(matched[part]), parts)
        windows = (past or History(self.history)).windows(frame, self.encoder(matched))
        return _on_every_core(lambda part: self.scorer(windows.only(part).matrix()), parts)

    def lone_outputs(self, rows: Matrix) -> np.ndarray:
        """For encoded rows, each as if it were its host's first."""
        return self.scorer(Windows.alone(rows, self.history).matrix() if self.history else rows)

    def _block_outputs(self, block: pl.DataFrame) -> np.ndarray:
        return self.scorer.of_columns(self.encoder.encode(block)).astype(np.float64, copy=False)

    def check(self) -> None:
        """Raise ValueError unless the parts fit together, and it is safe to score with them."""
        self.encoder.check()
        if self.baseline:
            self.baseline.check()
        require(0 <= self.history <= MOST_EARLIER, "the history is out of range")
        outputs = self.scorer.check(window_width(self.encoder.width, self.history))
        require(self.classes and outputs in (1, 1 + len(self.classes)), "the classes do not match the outputs")

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The index of each row's class. One past the last is `NOVEL`."""
        attack = 1 + outputs[:, 2:].argmax(axis=1) if outputs.shape[1] > 2 else len(self.classes)
        return np.where(outputs[:, 0] > self.threshold, attack, 0)

    def score(self, frame: Any, past: History | None = None) -> pl.DataFrame:
        """One row for each row of the frame: `score` (higher is more suspicious), `alarm` and `predicted`."""
        outputs = self.outputs(as_frame(frame), past)
        decisions = self.decide(outputs)
        predicted = pl.Series([*self.classes, NOVEL]).gather(decisions)
        return pl.DataFrame({"score": outputs[:, 0], "alarm": decisions > 0, "predicted": predicted})

    def stream(self) -> Callable[[pl.DataFrame], pl.DataFrame]:
        """`score`, for the batches of one input in turn: each host's history carries over."""
        return functools.partial(self.score, past=History(self.history))


def _on_every_core(compute: Callable[[slice], np.ndarray], parts: Sequence[slice]) -> np.ndarray:
    if len(parts) == 1:
        return compute(parts[0])
    # The blocks already fill the cores, and spinning BLAS threads would starve them.
    with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return np.concatenate(list(pool.map(compute, parts)))


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def as_frame(table: Any) -> pl.DataFrame:
    """A Polars frame, from one of Polars or of pandas."""
    if isinstance(table, pl.DataFrame):
        return table
    if not hasattr(table, "iloc"):
        raise DataError(f"a model scores a Polars or pandas frame, not {type(table).__name__}")
    # Polars' own conversion would need PyArrow.
    return pl.DataFrame(
        [
            pl.Series(str(name), column.to_numpy(float, na_value=np.nan))
            if column.dtype.kind in "biuf"
            else pl.Series(str(name), column.to_numpy(object, na_value=None).tolist(), strict=False)
            for name, column in table.items()
        ]
    )
