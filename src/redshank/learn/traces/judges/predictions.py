"""Rules that predict a call from those before it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.scorers.scorer import require, require_array, require_indices
from redshank.learn.traces.judges.judge import Judge, require_width
from redshank.learn.traces.sequences import Sequences

ANY, MOST_RULES = -1, 1 << 16


@dataclass(frozen=True)
class CallRules(Judge):
    """The first rule that a call meets predicts it. If wrongly, the surprise is that rule's confidence."""

    programs: NDArray[np.int32]
    windows: NDArray[np.int32]  # by rule: the calls that it asks for, or ANY, and last the call that it predicts
    confidences: NDArray[np.float32]

    def surprise(self, traces: Sequences) -> NDArray[np.float32]:
        ends, inverse = traces.distinct(self.windows.shape[1])
        windows = traces.windows(ends, self.windows.shape[1])
        rules = self.first_met(windows, traces.programs[traces.owners[ends]])
        is_broken = (rules >= 0) & (self.windows[rules, -1] != windows[:, -1])
        return np.asarray((self.confidences[rules] * is_broken)[inverse])

    def first_met(self, windows: np.ndarray, programs: np.ndarray) -> np.ndarray:
        """The rule of each window, or -1."""
        first = np.full(len(windows), -1)
        for program in np.unique(programs):
            own = np.flatnonzero(programs == program)
            columns = np.ascontiguousarray(windows[own].T)
            for rule in np.flatnonzero(self.programs == program)[::-1]:
                asked = np.flatnonzero(self.windows[rule, :-1] != ANY)
                first[own[(columns[asked] == self.windows[rule, asked, None]).all(axis=0)]] = rule
        return first

    def check(self, calls: int, programs: int) -> None:
        super().check(calls, programs)
        require_indices("rules' programs", self.programs, None, programs + 1)
        require(len(self.programs) <= MOST_RULES, "the rules are too many")
        require_array("rules", self.windows, np.int32, len(self.programs), None)
        require_width(self.windows.shape[1])
        is_known = ((self.windows >= ANY) & (self.windows <= calls)).all() and (self.windows[:, -1] > 0).all()
        require(is_known, "a rule names no known call")
        require_array("confidences", self.confidences, np.float32, len(self.programs))
        require(((self.confidences >= 0) & (self.confidences <= 1)).all(), "the confidences are out of range")
