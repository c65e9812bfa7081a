"""A language model of normal calls."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from redshank.learn.contract import Training
from redshank.learn.neural.export import export
from redshank.learn.neural.loop import Schedule, seeded, train
from redshank.learn.sampling import sampled
from redshank.learn.settings import Count, Positive, Units
from redshank.learn.traces.contract import TraceLearner, TraceTraining
from redshank.learn.traces.judges.recurrent import JUDGED, CallNetwork, network_rows

_EMBEDDING = 32


class _Network(nn.Module):
    """From `network_rows` to the surprise of each judged call."""

    def __init__(self, calls: int, programs: int, units: int) -> None:
        super().__init__()
        self.call = nn.Linear(calls + 2, _EMBEDDING, bias=False)
        self.program = nn.Linear(programs + 1, _EMBEDDING, bias=False)
        for embedding in (self.call, self.program):
            nn.init.normal_(embedding.weight)
        self.lstm = nn.LSTM(_EMBEDDING, units, batch_first=True)
        self.next_call = nn.Linear(units, calls + 2)
        self.habits = nn.Linear(programs + 1, calls + 2, bias=False)  # which calls a program makes at all

    def forward(self, rows: Tensor) -> Tensor:
        calls, program = _one_hot(rows[:, 1:], self.call.in_features), _one_hot(rows[:, :1], self.program.in_features)
        states = self.lstm(self.call(calls[:, :-1]) + self.program(program))[0][:, -JUDGED:]
        odds: Tensor = self.next_call(states) + self.habits(program)
        return -(odds.log_softmax(-1) * calls[:, -JUDGED:]).sum(-1)


def _one_hot(numbers: Tensor, size: int) -> Tensor:
    """In floats, since a saved graph may compute nothing else."""
    return (1 - (numbers.unsqueeze(-1) - torch.arange(size, device=numbers.device).float()).abs()).relu()


@dataclass(kw_only=True, repr=False, eq=False)
class SyscallLstm(Schedule, TraceLearner):
    """Kim et al. (2016). A trace scores the mean surprise of its calls."""

    is_slow: ClassVar[bool] = True

    units: Units = 64
    batch_size: Count = 32
    learning_rate: Positive = 0.01
    max_rows: Count = 20_000

    def fit_judge(self, training: TraceTraining) -> CallNetwork:
        rows = network_rows(training.traces, training.calls)
        sample = sampled(
            Training(rows, np.zeros(len(rows), np.int64), 1, training.random, training.notes), self.max_rows
        )
        with seeded(sample):
            network = _Network(training.calls, training.programs, self.units)
            train(network, lambda batch: network(batch)[batch[:, -JUDGED:] > 0].mean(), [sample.rows], self, sample)
        return CallNetwork(self.frame, export(network, sample.rows), training.calls)
