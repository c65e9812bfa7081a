import numpy as np
import onnx
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from redshank.learn.registry import make_detector
from redshank.schema.errors import DataError, UsageError

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

from redshank.learn.neural import classifier  # noqa: E402
from redshank.learn.neural.cnn import Convolutions  # noqa: E402
from redshank.learn.neural.export import classified, export, require_agreement  # noqa: E402

ROWS = np.random.default_rng(0).normal(size=(300, 17)).astype(np.float32)


@pytest.fixture
def trained(monkeypatch):
    """The PyTorch networks that were exported."""
    networks = []
    monkeypatch.setattr(classifier, "export", lambda network, rows: networks.append(network) or export(network, rows))
    return networks


@pytest.mark.parametrize(("size", "inputs"), [(3, 17), (4, 6), (1, 2), (5, 3)])
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_the_matrix_products_are_convolutions_and_a_pooling(size, inputs):
    network, rows = Convolutions([4, 6, 5], size), torch.tensor(ROWS[:, :inputs])
    values = rows[:, None]
    for layer in network.layers:
        kernels = layer.weight.reshape(layer.out_features, size, -1).transpose(1, 2)
        values = torch.conv1d(values, kernels, layer.bias, padding="same").relu()
    torch.testing.assert_close(network(rows), torch.max_pool1d(values, 2).transpose(1, 2).flatten(1))


@pytest.mark.parametrize(
    ("name", "preset", "classes", "weights"),
    [
        ("mlp", "pisa-binary", 2, 5 * 17 * 17 + 17),
        ("mlp", "pisa-multiclass", 12, 17 * 30 + 2 * 30 * 30 + 30 * 12),
        ("rnn", "pisa-binary", 2, 10 + 5 * 10 * 10 + 10),
        ("rnn", "pisa-multiclass", 12, 30 + 3 * 30 * 30 + 30 * 12),
        ("cnn", "pisa-binary", 2, 3 * 64 + 3 * 64 * 128 + 8 * 128 * 32 + 32),
        ("cnn", "pisa-multiclass", 12, 3 * 64 + 3 * 64 * 64 + 8 * 64 * 32 + 32 * 12),
    ],
)
def test_a_preset_is_the_talks_network_and_scores_as_in_pytorch(name, preset, classes, weights, trained):
    model = make_detector(name, preset=preset, epochs=1).fit(ROWS, np.arange(300) % classes).model_
    assert sum(each.numel() for each in trained[0].parameters() if each.ndim > 1) == weights
    expected = trained[0](torch.tensor(ROWS)).softmax(1).detach()
    assert np.abs(model.scorer(ROWS)[:, 1:] - expected.numpy()).max() < 1e-4


def test_a_given_setting_overrides_the_preset_even_if_it_is_the_default():
    learner = make_detector("mlp", preset="pisa-binary", units=64).fit(ROWS, ROWS[:, 0] > 0)
    settings = learner.model_.about["settings"]
    assert [settings[name] for name in ("units", "layers", "batch_size", "epochs")] == [64, 5, 32, 1]


def test_a_network_too_large_to_save_is_refused_before_training():
    with pytest.raises(DataError, match="weights, over 16,777,216"):
        make_detector("lstm", units=2048, layers=16).fit(ROWS, ROWS[:, 0] > 0)


def test_wide_layers_are_scored_in_smaller_blocks():
    graph = export(torch.nn.Sequential(Convolutions([512], 3), torch.nn.Linear(4096, 1)), ROWS)
    assert onnx.load_model_from_string(graph.onnx).graph.input[0].type.tensor_type.shape.dim[0].dim_value < 64


def test_plain_mlp_refuses_a_setting_that_it_would_ignore():
    with pytest.raises(UsageError, match="only with a preset"):
        make_detector("mlp", loss="squared-error").fit(ROWS, ROWS[:, 0] > 0)


@pytest.mark.parametrize("loss", ["binary-cross-entropy", "squared-error"])
@pytest.mark.parametrize("edges", [[0], [-0.5, 0.5]])
def test_every_loss_learns(loss, edges):
    rows, labels = ROWS[:, :2], np.digitize(ROWS[:, 0], edges)
    assert make_detector("cnn", loss=loss, epochs=8).fit(rows, labels).score(rows, labels) > 0.9


@pytest.mark.parametrize("name", ["mlp", "gru"])
def test_class_weights_find_a_rare_class_that_overlaps_the_benign_one(name):
    random = np.random.default_rng(0)
    is_rare = random.random(8000) < 0.05
    rows = (random.normal(size=8000) + 1.5 * is_rare)[:, None] + 10
    recalls = [
        make_detector(name, class_weight=weight, epochs=5, learning_rate=0.02)
        .fit(rows[:4000], is_rare[:4000])
        .predict(rows[4000:])
        for weight in ("none", "balanced")
    ]
    plain, weighted = (each[is_rare[4000:]].mean() for each in recalls)
    assert weighted > plain + 0.2


def test_confident_rows_keep_their_order():
    network = torch.nn.Linear(1, 2, bias=False)
    network.weight.data = torch.tensor([[0.0], [1.0]])
    rows = np.linspace(18, 30, 50, dtype=np.float32)[:, None]
    assert roc_auc_score(np.arange(50) >= 25, classified(export(network, rows), 2)(rows)[:, 0]) == 1


def test_a_graph_that_disagrees_with_pytorch_is_refused():
    network = torch.nn.Linear(17, 2)
    graph = export(network, ROWS)
    network.bias.data += 0.001
    with pytest.raises(DataError, match="differs from the trained one"):
        require_agreement(graph, network, ROWS)


def test_a_graph_says_nothing_of_where_it_was_made():
    model = make_detector("lstm", epochs=1).fit(pl.DataFrame(ROWS), ROWS[:, 0] > 0).model_
    text = str(onnx.load_model_from_string(model.scorer.probabilities.layers[0].onnx))
    assert 'op_type: "LSTM"' in text
    assert not any(word in text for word in ("torch", "redshank", "layers", "doc_string"))
