import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

from tests.support.networks import factors, network_of  # noqa: E402


def test_the_recurrent_part_finds_known_attacks_and_the_autoencoder_new_ones():
    rows, fresh = factors(800), torch.tensor(factors(400, seed=1))
    attacks = np.abs(rows[:, 0] - 0.5) < 0.5  # amid the benign rows, where reconstruction cannot tell
    network = network_of("ae-rnn", rows, attacks, epochs=10, code_units=3, units=32, learning_rate=0.01)
    known, benign = fresh[(fresh[:, 0] - 0.5).abs() < 0.3], fresh[fresh[:, 0] < -0.3]
    new = benign + torch.tensor([0] * 4 + [6, -6] * 4)

    def alarms(odds):
        return odds.argmax(dim=1).float().mean()

    assert alarms(network(benign)) < 0.1
    assert alarms(network(known)) > 0.8 > 0.2 > (network.rebuilder(known) > network.usual).float().mean()
    assert alarms(network(new)) > 0.8 > 0.3 > alarms(network.classify(new))
