"""What every judge offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.scorers.scorer import require
from redshank.learn.traces.sequences import Sequences

WIDEST = 32


@dataclass(frozen=True)
class Judge(ABC):
    """A frozen dataclass of what a model file can hold. A trace's score never depends on the other traces."""

    frame: int  # a trace is as suspicious as its worst stretch of so many calls; 0 for the whole of it

    @abstractmethod
    def surprise(self, traces: Sequences) -> NDArray[np.float32]:
        """For each call; from 0 upwards."""

    def scores(self, traces: Sequences) -> NDArray[np.float64]:
        return traces.worst_mean(self.surprise(traces), self.frame)

    def check(self, calls: int, programs: int) -> None:
        """Raise ValueError unless it is safe and quick to use, in a model that knows so many calls and programs."""
        require(0 <= self.frame < 1 << 31, "the frame is out of range")


def require_width(width: int) -> None:
    require(1 <= width <= WIDEST, "the window is out of range")
