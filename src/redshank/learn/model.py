"""A fitted detector, as plain data."""

import functools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from redshank.learn.encoding import Encoder
from redshank.learn.matching import match_columns
from redshank.learn.scorers.scorer import Scorer, require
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

    def outputs(self, frame: pl.DataFrame) -> np.ndarray:
        """The scorer's outputs for each row, computed in blocks on every core."""
        frame = match_columns(frame, self.encoder)
        size = min(_BLOCK_ROWS, _BLOCK_CELLS // self.encoder.width)
        if len(frame) <= size:
            return self._block_outputs(frame)
        # The blocks already fill the cores, and spinning BLAS threads would starve them.
        with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return np.concatenate(list(pool.map(self._block_outputs, frame.iter_slices(size))))

    def _block_outputs(self, block: pl.DataFrame) -> np.ndarray:
        return self.scorer.of_columns(self.encoder.encode(block)).astype(np.float64, copy=False)

    def check(self) -> None:
        """Raise ValueError unless the parts fit together, and it is safe to score with them."""
        self.encoder.check()
        if self.baseline:
            self.baseline.check()
        outputs = self.scorer.check(self.encoder.width)
        require(self.classes and outputs in (1, 1 + len(self.classes)), "the classes do not match the outputs")

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The index of each row's class. One past the last is `NOVEL`."""
        attack = 1 + outputs[:, 2:].argmax(axis=1) if outputs.shape[1] > 2 else len(self.classes)
        return np.where(outputs[:, 0] > self.threshold, attack, 0)

    def score(self, frame: Any) -> pl.DataFrame:
        """One row for each row of the frame: `score` (higher is more suspicious), `alarm` and `predicted`."""
        outputs = self.outputs(as_frame(frame))
        decisions = self.decide(outputs)
        predicted = pl.Series([*self.classes, NOVEL]).gather(decisions)
        return pl.DataFrame({"score": outputs[:, 0], "alarm": decisions > 0, "predicted": predicted})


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
