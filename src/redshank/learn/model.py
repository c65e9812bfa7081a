"""A fitted detector, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from redshank.learn.encoding import Encoder
from redshank.learn.scorers.scorer import Scorer

NOVEL = "anomaly"
"""What is predicted for an alarm that no known class explains."""

_BLOCK_ROWS = 1 << 14


@dataclass(frozen=True)
class Model:
    """The scorer's first output is the score. Any others are the probabilities of `classes`, the benign one first."""

    encoder: Encoder
    scorer: Scorer
    classes: tuple[str, ...]
    threshold: float
    about: Mapping[str, Any]  # the detector, its settings and seed, the data, and notes on sampling and calibration

    def outputs(self, frame: pl.DataFrame) -> np.ndarray:
        blocks = [self.scorer(self.encoder(block)) for block in frame.iter_slices(_BLOCK_ROWS)]
        return np.concatenate(blocks or [self.scorer(self.encoder(frame))], dtype=np.float64)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The index of each row's class. One past the last is `NOVEL`."""
        attack = 1 + outputs[:, 2:].argmax(axis=1) if outputs.shape[1] > 2 else len(self.classes)
        return np.where(outputs[:, 0] > self.threshold, attack, 0)

    def score(self, frame: pl.DataFrame) -> pl.DataFrame:
        """One row for each row of the frame: `score` (higher is more suspicious), `alarm` and `predicted`."""
        outputs = self.outputs(frame)
        decisions = self.decide(outputs)
        predicted = pl.Series([*self.classes, NOVEL]).gather(decisions)
        return pl.DataFrame({"score": outputs[:, 0], "alarm": decisions > 0, "predicted": predicted})
