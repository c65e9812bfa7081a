import numpy as np
import pytest

from redshank.learn.registry import DETECTORS, make_detector
from redshank.schema.errors import DataError
from tests.support.connections import connections

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

NAMES = [name for name in DETECTORS if hasattr(make_detector(name), "fit_network")]
FRAME, LABELS = connections(300)
FRESH = connections(300, seed=1)[0]


def brief(name, **settings):
    learner = make_detector(name, epochs=2, **settings)
    return learner.set_params(pretraining_epochs=1) if hasattr(learner, "pretraining_epochs") else learner


@pytest.mark.parametrize("name", NAMES)
def test_onnx_scores_fresh_rows_as_pytorch_does(name, monkeypatch):
    learner, networks = brief(name), []
    fit_network = learner.fit_network
    monkeypatch.setattr(learner, "fit_network", lambda training: networks.append(fit_network(training)) or networks[0])
    model = learner.fit(FRAME, LABELS).model_
    expected = networks[0](torch.tensor(model.encoder(FRESH))).detach()
    expected = expected.softmax(dim=1) if expected.shape[1] > 1 else expected
    assert np.abs(model.outputs(FRESH)[:, -expected.shape[1] :] - expected.numpy()).max() < 1e-4


@pytest.mark.parametrize("name", NAMES)
def test_training_that_diverges_says_so(name):
    with pytest.raises(DataError, match="diverged"):
        brief(name, learning_rate=1e30).fit(FRAME, LABELS)


@pytest.mark.parametrize("name", ["rnn", "dbn"])
def test_a_classifier_that_learned_nothing_says_so(name):
    def is_noted(frame):
        notes = make_detector(name, epochs=5, learning_rate=0.02).fit(frame, LABELS).model_.about["notes"]
        return any("learned little" in note for note in notes)

    assert is_noted(FRAME.select("constant"))
    assert not is_noted(FRAME)


def test_twenty_rows_give_enough_steps_to_learn_from():
    attacks = np.arange(20) % 4 == 0
    rows = np.random.default_rng(0).normal(size=(20, 4)) + 4 * attacks[:, None]
    assert make_detector("dbn").fit(rows, attacks).score(rows, attacks) == 1
