import numpy as np
import pytest

from redshank.learn.contract import Training
from redshank.learn.registry import make_detector
from redshank.schema.errors import DataError
from tests.support.connections import connections

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

from redshank.learn.neural import progress  # noqa: E402
from redshank.learn.neural.loop import Schedule, seeded, train  # noqa: E402


def noise(count=300):
    random = np.random.default_rng(0)
    return Training(random.normal(size=(count, 40)).astype(np.float32), np.arange(count) % 2, 2, random, [])


def test_it_stops_once_held_out_rows_get_worse_and_keeps_the_best_weights():
    training, fitted, held = noise(), set(), set()

    def loss(places):
        (fitted if network.training else held).update(places.tolist())
        guesses = network(torch.tensor(training.rows[places]))
        return torch.nn.functional.cross_entropy(guesses, torch.tensor(training.codes[places]))

    with seeded(training):
        network = torch.nn.Sequential(torch.nn.Linear(40, 64), torch.nn.ReLU(), torch.nn.Linear(64, 2))
        history = train(network, loss, [np.arange(300)], Schedule(epochs=50, patience=4), training)
    assert len(history) == np.argmin(history) + 5 < 50
    assert (len(fitted), len(held), fitted & held) == (270, 30, set())
    assert loss(torch.tensor(sorted(held))).item() == pytest.approx(min(history))


def test_the_callers_random_state_and_threads_are_left_alone():
    before = torch.get_rng_state(), torch.get_num_threads()
    make_detector("gru", epochs=1).fit(*connections(100))
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


@pytest.mark.parametrize(
    ("losses", "weight", "cause"),
    [([1, np.nan], 1, "no longer a number"), ([1] + [1e4] * 15, 1, "loss has exploded"), ([1] * 16, 1e9, "weights")],
)
def test_divergence_is_named(losses, weight, cause):
    network, training, given = torch.nn.Linear(1, 1), noise(256), iter(losses)
    torch.nn.init.constant_(network.weight, weight)
    with pytest.raises(DataError, match=f"diverged in epoch 1: .*{cause}.*learning_rate"):
        train(network, None, [training.rows], Schedule(patience=0), training, lambda _: torch.tensor(next(given)))


def test_training_that_diverges_writes_no_model(cli, tmp_path):
    frame, labels = connections(400)
    frame.with_columns(label=labels).write_csv(tmp_path / "rows.csv")
    done = cli("train", "rows.csv", "-o", "model", "--detector", "cnn", "--set", "learning_rate=50", cwd=tmp_path)
    assert done.returncode == 1
    assert "training diverged" in done.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_long_training_shows_progress(monkeypatch, capsys):
    make_detector("rnn", epochs=2).fit(*connections(100))
    assert not capsys.readouterr().err
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    make_detector("rnn", epochs=2).fit(*connections(100))
    assert "Training: epoch 2 of at most 2 (50%)" in capsys.readouterr().err
