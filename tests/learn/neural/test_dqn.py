import numpy as np
import pytest

from redshank.learn.registry import make_detector

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

from redshank.learn.neural.dqn import Agent  # noqa: E402
from redshank.learn.neural.loop import seeded  # noqa: E402
from tests.support.networks import factors, network_of, training_of  # noqa: E402

ROWS = factors(800)
SEEN, CODES = torch.arange(200), torch.tensor(ROWS[:200, 0] > 0).long()


@pytest.fixture
def agent():
    training = training_of(ROWS, ROWS[:, 0] > 0)
    with seeded(training):
        yield Agent(torch.nn.Linear(12, 2), training, make_detector("dqn", replay_rows=300, target_steps=3))


def test_prices_move_the_verdicts():
    doubtful = ROWS[:, 0] + np.random.default_rng(1).normal(size=len(ROWS)) > 0
    wary, even, lenient = (
        network_of("dqn", ROWS, doubtful, epochs=8, miss_cost=miss, false_alarm_cost=false)(torch.tensor(ROWS))
        .argmax(dim=1)
        .float()
        .mean()
        for miss, false in ((8.0, 1.0), (1.0, 1.0), (1.0, 8.0))
    )
    assert wary - 0.15 > even > lenient + 0.15


def test_values_include_the_future_unless_an_attack_gets_through():
    rows, codes = np.float32([[1], [-1]] * 200), np.array([0, 1] * 200)
    settings = {"epochs": 25, "patience": 0, "units": 8, "learning_rate": 0.02, "target_steps": 10, "miss_cost": 1.0}
    values = network_of("dqn", rows, codes, discount=0.5, **settings)(torch.tensor(rows[:2]))
    assert values.numpy() == pytest.approx(np.array([[2, 0], [-1, 2]]), abs=0.15)


def test_it_learns_from_a_bounded_memory_of_earlier_steps(agent):
    replayed = []
    agent.values.register_forward_hook(lambda _, rows, __: replayed.append(rows[0]))
    agent.step(SEEN, CODES)
    agent.step(SEEN + 200, CODES)
    assert agent.memory[:, 0].tolist() == list(range(100, 400))
    assert torch.isin(replayed[-1][:, 0], torch.tensor(ROWS[100:200, 0])).any()


def test_the_target_network_follows_only_now_and_then(agent):
    alike = []
    for _ in range(6):
        agent.step(SEEN, CODES)
        alike.append(torch.equal(agent.target.weight, agent.values.weight))
    assert alike == [False, False, True] * 2


def test_exploration_falls_to_its_floor(agent):
    seen, greedy = torch.arange(800), agent.values(agent.rows).argmax(dim=1)
    early = (agent.act(seen) != greedy).float().mean().item()
    agent.steps = 10_000
    late = (agent.act(seen) != greedy).float().mean().item()
    assert (early, late) == pytest.approx((0.5, 0.1), abs=0.05)
