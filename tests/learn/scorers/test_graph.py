"""A graph in a model file is not trusted. None of this needs PyTorch."""

import pickle
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from redshank.learn.encoding import Encoder, Number
from redshank.learn.model import Model
from redshank.learn.model_file import load_model, save_model
from redshank.learn.scorers.dense import Network
from redshank.learn.scorers.graph import Graph
from redshank.schema.errors import FileError

WEIGHTS = np.array([[1], [2]], np.float32)


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def network(*nodes, outputs=1, **constants):
    """Whatever else it holds, it gives `rows @ weights`."""
    ends = [("rows", [4, 2]), ("out", [4, outputs])]
    taken, given = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in ends)
    arrays = [numpy_helper.from_array(np.asarray(each), name) for name, each in ({"w": WEIGHTS} | constants).items()]
    graph = helper.make_graph([*nodes, node("MatMul", "rows w", "out")], "network", taken, given, arrays)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def changed(change):
    model = network()
    change(model)
    return model


def outside(tensor=None):
    tensor = tensor or numpy_helper.from_array(WEIGHTS, "other")
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    return tensor


def loading(content, folder):
    """Saves a sound model, and puts this graph in the place of its own."""
    encoder = Encoder(tuple(Number(name, 0.0, 1.0, 0.0) for name in "ab"), ())
    save_model(Model(encoder, Graph(network().SerializeToString()), ("normal",), 0.5, {}), folder / "sound")
    with zipfile.ZipFile(folder / "sound") as sound, zipfile.ZipFile(folder / "model", "w") as archive:
        for name in sound.namelist():
            archive.writestr(name, content if name.endswith(".onnx") else sound.read(name))
    return load_model(folder / "model")


def test_a_sound_graph_scores_any_number_of_rows(tmp_path):
    model = loading(network().SerializeToString(), tmp_path)
    rows = np.random.default_rng(0).random((11, 2), np.float32)
    for count in (0, 1, 4, 11):
        assert np.allclose(model.scorer(rows[:count]), rows[:count] @ WEIGHTS)
    assert pickle.loads(pickle.dumps(model.scorer)) == model.scorer


SPARSE = helper.make_sparse_tensor(outside(), numpy_helper.from_array(np.arange(2)), [2])
REFUSED = [
    (changed(lambda model: outside(model.graph.initializer[0])), "external data"),
    (network(node("Constant", "", "x", value=outside())), "external data"),
    (network(node("Constant", "", "x", sparse_value=SPARSE)), "sparse tensor"),
    (changed(lambda model: model.graph.sparse_initializer.append(SPARSE)), "sparse initializer"),
    (network(node("Relu", "rows", "x", domain="com.example")), "domain"),
    (changed(lambda model: model.opset_import.append(helper.make_opsetid("com.microsoft", 1))), "domain"),
    (changed(lambda model: model.functions.add(name="Relu")), "functions"),
    (changed(lambda model: model.metadata_props.add(key="ort_config", value="{}")), "metadata"),
    (changed(lambda model: model.graph.value_info.add(name="x")), "value info"),
    (network(node("Relu", "rows", "x", body=network().graph)), "which is not allowed"),
    (network(node("Loop", "rows", "x")), "operator 'Loop'"),
    (network(node("RandomNormalLike", "rows", "x")), "operator 'RandomNormalLike'"),
    (network(node("Expand", "one size", "x"), one=np.float32(1), size=[1 << 20, 1 << 20]), "too much memory"),
    (network(node("Add", "n n", "size"), node("Expand", "one size", "x"), one=np.float32(1), n=[9]), "no fixed size"),
    (network(node("Div", "n zero", "x"), n=[1], zero=[0]), "32-bit floats"),
    (network(node("Expand", "one n", "x"), node("MatMul", "x x", "y"), one=np.float32(1), n=[4096] * 2), "too slow"),
    (network(node("Relu", "y", "x"), node("Relu", "x", "y")), "not valid"),
    (network(w=np.ones((3, 1), np.float32)), "not valid"),
    (network(w=np.ones((2, 3), np.float32), outputs=3), "classes do not match"),
    (network(w=np.ones((2, 3), np.float32)), "not valid|cannot be run|classes do not match"),
    (changed(lambda model: setattr(model.graph.input[0].type.tensor_type.shape.dim[0], "dim_param", "n")), "dim param"),
    (changed(lambda model: setattr(model.graph.initializer[0], "raw_data", b"1234")), "not valid|cannot be run"),
]


@pytest.mark.parametrize(("model", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_what_a_network_does_not_need_is_refused(model, cause, tmp_path, monkeypatch):
    (tmp_path / "weights.bin").write_bytes(WEIGHTS.tobytes())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileError, match=f"not a usable model: .*({cause})"):
        loading(model.SerializeToString(), tmp_path)


def test_a_file_holds_only_a_few_graphs(tmp_path):
    square = Graph(network(w=np.eye(2, dtype=np.float32), outputs=2).SerializeToString())
    model = loading(network().SerializeToString(), tmp_path)
    save_model(replace(model, scorer=Network((*[square] * 4, model.scorer))), tmp_path / "model")
    with pytest.raises(FileError, match="too many graphs"):
        load_model(tmp_path / "model")


def test_a_graph_for_other_inputs_is_refused():
    with pytest.raises(ValueError, match="does not take the model's inputs"):
        Graph(network().SerializeToString()).check(3)


def test_a_graph_that_overflows_gives_finite_scores(tmp_path):
    model = loading(network(w=np.array([[np.inf], [np.nan]], np.float32)).SerializeToString(), tmp_path)
    assert model.score(pl.DataFrame({"a": [1.0], "b": [2.0]}))["score"].is_finite().all()


@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_graph_is_refused_or_still_scores(changes):
    content = bytearray(network().SerializeToString())
    for place, byte in changes:
        content[place % len(content)] = byte
    try:
        outputs = (graph := Graph(bytes(content))).check(2)
    except ValueError:
        return
    assert graph(np.ones((5, 2), np.float32)).shape == (5, outputs)
