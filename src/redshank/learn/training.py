"""The encoded rows that a detector is fitted on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.learn.history import History, Windows
from redshank.learn.scorers.scorer import Matrix

_HELD_OUT_SHARE, _MOST_HELD_OUT, _ENOUGH_ALARMS = 0.3, 30_000, 30
_FEWEST_THREADED_ROWS = 5_000
_MOST_BACKWARD = 0.45  # logs are written as flows end, so some steps go back; in a shuffled table, half do


class Training(NamedTuple):
    """What a detector is fitted on."""

    rows: Matrix
    codes: np.ndarray  # each row's class, with 0 for benign; all 0 without labels
    classes: int
    random: np.random.Generator
    notes: list[str]  # a detector adds a line for any sampling or approximation
    windows: Windows | None = None  # each row with its host's earlier ones, for a detector with the setting `history`
    labels: Sequence[object] = ()  # the class of each code

    def only(self, chosen: np.ndarray) -> "Training":
        windows = self.windows and self.windows.only(chosen)
        return self._replace(rows=self.rows[chosen], codes=self.codes[chosen], windows=windows)

    def inputs(self) -> Matrix:
        """What the scorer takes."""
        return self.windows.matrix() if self.windows else self.rows

    @property
    def threads(self) -> int:
        """On a small table, threads cost more than they save."""
        return pl.thread_pool_size() if len(self.rows) >= _FEWEST_THREADED_ROWS else 1

    def seed(self) -> int:
        return int(self.random.integers(1 << 31))

    def split(self, rate: float) -> tuple["Training", Matrix]:
        """What to fit on, and the benign rows to set the threshold on."""
        benign = self.random.permutation(np.flatnonzero(self.codes == 0))
        held = benign[: int(min(_HELD_OUT_SHARE * len(benign), max(_MOST_HELD_OUT, _ENOUGH_ALARMS / rate)))]
        kept = np.ones(len(self.codes), bool)
        kept[held] = False
        return self.only(kept), self.only(held if len(held) else benign).inputs()

    def share_of_each_class(self, share: float) -> np.ndarray:
        """Random row indices. A class of only a few rows gives none."""
        members = (self.random.permutation(np.flatnonzero(self.codes == code)) for code in np.unique(self.codes))
        return np.concatenate([rows[: int(share * len(rows))] for rows in members])

    def in_sequence(self, senders: pl.DataFrame, earlier: int) -> "Training":
        windows = History(earlier).windows(senders, self.rows)
        if windows.backward_share() > _MOST_BACKWARD:
            self.notes.append("the rows are not in order of time, so each is read alone; sort them to read sequences")
            return self
        self.notes.append(f"each flow is read after up to {earlier} earlier ones of its host")
        return self._replace(windows=windows)
