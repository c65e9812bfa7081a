"""A recurrent language model of calls, as an ONNX graph."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from redshank.learn.scorers.graph import Graph
from redshank.learn.scorers.scorer import Matrix, require
from redshank.learn.traces.judges.judge import Judge
from redshank.learn.traces.sequences import Sequences

CONTEXT, JUDGED = 16, 48  # a row is a program, the calls that are only read, and those that are judged too


@dataclass(frozen=True)
class CallNetwork(Judge):
    """The surprise is in nats."""

    graph: Graph
    calls: int

    def surprise(self, traces: Sequences) -> NDArray[np.float32]:
        rows = network_rows(traces, self.calls)
        return np.maximum(self.graph(rows)[rows[:, -JUDGED:] > 0], 0)

    def check(self, calls: int, programs: int) -> None:
        super().check(calls, programs)
        require(self.calls == calls and self.graph.check(1 + CONTEXT + JUDGED) == JUDGED, "the graph does not fit")


def network_rows(traces: Sequences, calls: int) -> Matrix:
    """Every call is judged in one row. Beyond the ends of a trace there is 0, and all unseen calls are `calls + 1`."""
    firsts = np.flatnonzero(traces.places % JUDGED == 0)
    owners, places = traces.owners[firsts], firsts[:, None] + np.arange(-CONTEXT, JUDGED)
    is_inside = (places >= traces.bounds[owners, None]) & (places < traces.bounds[owners + 1, None])
    read = np.minimum(traces.calls.take(places, mode="clip"), calls + 1) * is_inside
    return np.column_stack([traces.programs[owners], read]).astype(np.float32)
