"""Deep Q-learning. The state is a row, an action names its class, and an episode ends when an attack gets through."""

import copy
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from redshank.learn.contract import Classifier, Training
from redshank.learn.neural.detector import NeuralDetector
from redshank.learn.neural.loop import adam, descend, train
from redshank.learn.neural.parts import dense_stack
from redshank.learn.settings import Count, Layers, Patience, Share, Units

_Price = Annotated[float, Field(gt=0, le=1000)]
_HALF_LIFE = 100  # steps, of the exploration beyond its floor


class Agent(nn.Module):
    """Learns only from the rewards of the actions that it took. Rows go by their index."""

    def __init__(self, values: nn.Module, training: Training, settings: "DeepQNetwork") -> None:
        super().__init__()
        self.values, self.target = values, copy.deepcopy(values).requires_grad_(False)
        self.rows = nn.Buffer(torch.tensor(training.rows), persistent=False)
        self.rewards = nn.Buffer(settings.rewards(training.classes), persistent=False)
        # One transition a line: the row, the action, the row's class (which fixes the reward) and the next row.
        self.memory: Tensor = nn.Buffer(torch.zeros(0, 4, dtype=torch.int64), persistent=False)
        self.optimiser, self.settings, self.steps = adam(values.parameters(), settings.learning_rate), settings, 0

    @torch.no_grad()
    def act(self, seen: Tensor) -> Tensor:
        """Epsilon-greedy: at first at random, and later mostly by value."""
        greedy = self.values(self.rows[seen]).argmax(dim=1)
        epsilon = max(self.settings.exploration, 0.5 ** (self.steps / _HALF_LIFE))
        explores = torch.rand(len(seen), device=seen.device) < epsilon
        return torch.where(explores, torch.randint_like(greedy, len(self.rewards)), greedy)

    def step(self, seen: Tensor, codes: Tensor) -> Tensor:
        lived = torch.stack([seen, self.act(seen), codes, seen.roll(-1)], dim=1)
        self.memory = torch.cat([self.memory, lived])[-self.settings.replay_rows :]
        loss = descend(self.optimiser, self._bellman_error(self.memory[torch.randint(len(self.memory), [len(seen)])]))
        self.steps += 1
        if self.steps % self.settings.target_steps == 0:
            self.target.load_state_dict(self.values.state_dict())
        return loss

    def _bellman_error(self, replayed: Tensor) -> Tensor:
        seen, actions, codes, following = replayed.T
        goes_on = (codes == 0) | (actions > 0)
        future = self.target(self.rows[following]).amax(dim=1) * goes_on
        expected = self.values(self.rows[seen]).gather(1, actions[:, None])[:, 0]
        return mse_loss(expected, self.rewards[codes, actions] + self.settings.discount * future)

    def regret(self, seen: Tensor, codes: Tensor) -> Tensor:
        """How far the greedy policy's mean reward falls short of the best."""
        return (self.rewards[codes, codes] - self.rewards[codes, self.values(self.rows[seen]).argmax(dim=1)]).mean()


@dataclass(kw_only=True, repr=False, eq=False)
class DeepQNetwork(NeuralDetector, Classifier):
    """Takes the action of the highest value. `predict_proba` is the softmax of the values, and is not calibrated."""

    layers: Layers = 1
    units: Units = 128
    patience: Patience = 5  # the greedy policy's reward moves in jumps
    miss_cost: _Price = 2.0
    false_alarm_cost: _Price = 1.0
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.1
    exploration: Share = 0.2  # the least share of random actions
    replay_rows: Count = 20_000
    target_steps: Count = 50  # between copies to the target network

    def rewards(self, classes: int) -> Tensor:
        """By true class and action: 1 if right, and 0 for an attack under the wrong name. Scaled to lie within ±1."""
        table = torch.eye(classes)
        table[1:, 0], table[0, 1:] = -self.miss_cost, -self.false_alarm_cost
        return table / table.abs().max()

    def fit_network(self, training: Training) -> nn.Module:
        values = dense_stack(training.rows.shape[1], *[self.units] * self.layers, training.classes, activation=nn.Tanh)
        agent = Agent(values, training, self)
        train(agent, agent.regret, [np.arange(len(training.codes)), training.codes], self, training, agent.step)
        return values
