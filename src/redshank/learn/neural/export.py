"""From a trained PyTorch module to a scorer that needs no PyTorch."""

import io
import warnings
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

from redshank.learn.contract import Training
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.dense import DenseLayer, Network
from redshank.learn.scorers.graph import Graph
from redshank.learn.scorers.graph_checks import OPSET
from redshank.learn.scorers.scorer import Matrix, Scorer
from redshank.schema.errors import DataError

_CHECKED_ROWS, _TOLERANCE = 256, 1e-4
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS, _BLOCK_NUMBERS = 2, 128, 1 << 19


def export(network: nn.Module, rows: Matrix) -> Graph:
    """The network maps (rows, inputs) to (rows, outputs), with the operators that `graph_checks` allows.

    The graph is traced for blocks of one size, and must agree with PyTorch on a sample of `rows`.
    """
    stream = io.BytesIO()
    # The tracing exporter takes milliseconds, and its successor seconds. It warns of that, and of the fixed size.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        block = torch.zeros(_block_rows(network.eval(), rows), rows.shape[1])
        torch.onnx.export(network, (block,), stream, dynamo=False, opset_version=OPSET)  # type: ignore[arg-type]
    graph = Graph(_bare(_folded(stream.getvalue())))
    try:
        graph.check(rows.shape[1])
    except ValueError as error:
        raise DataError(f"the network cannot be saved: {error}") from None
    require_agreement(graph, network, rows)
    return graph


def classified(logits: Scorer, classes: int) -> Classified:
    """The softmax is taken in 64 bits: in 32, all the confident rows would tie at 1."""
    return Classified(Network((logits, DenseLayer.of_probabilities(np.eye(classes), np.zeros(classes)))))


def reviewed(scorer: Classified, training: Training) -> Classified:
    """Training can collapse without diverging. Such a network gets a note."""
    members = (np.flatnonzero(training.codes == code) for code in range(training.classes))
    sample = training.only(np.concatenate([rows[:: 1 + len(rows) // _CHECKED_ROWS] for rows in members]))
    if len(named := np.unique(scorer(sample.inputs())[:, 1:].argmax(axis=1))) == 1:
        verdict = "the same attack" if named[0] else "benign"
        training.notes.append(
            f"the network learned little: it takes sampled training rows of every class for {verdict}; "
            "try a lower learning_rate, more epochs or more rows"
        )
    return scorer


@torch.no_grad()
def require_agreement(graph: Graph, network: nn.Module, rows: Matrix) -> None:
    sample = rows[:: 1 + len(rows) // _CHECKED_ROWS]
    expected = network(torch.tensor(sample)).numpy()
    gaps = np.abs(graph(sample) - expected) / np.maximum(np.abs(expected).max(axis=1, keepdims=True), 1)
    if not gaps.max() <= _TOLERANCE:
        raise DataError(f"the exported network differs from the trained one by {gaps.max():.2g}")


def _block_rows(network: nn.Module, rows: Matrix) -> int:
    """As many as keep the layers' outputs in the processor's cache."""
    sizes = [rows.shape[1]]

    def measure(_: nn.Module, __: object, given: Any) -> None:
        sizes.append((given[0] if isinstance(given, tuple) else given).numel())

    with ExitStack() as hooks:
        for layer in (each for each in network.modules() if isinstance(each, nn.Linear | nn.RNNBase)):
            hooks.enter_context(layer.register_forward_hook(measure))
        network(torch.tensor(rows[:1]))
    return min(max(_BLOCK_NUMBERS // sum(sizes), _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)


def _folded(content: bytes) -> onnx.ModelProto:
    """With all that does not depend on the rows worked out, shapes above all."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    with TemporaryDirectory() as folder:
        path = Path(folder, "folded.onnx")
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        return onnx.load_model_from_string(path.read_bytes())


def _bare(model: onnx.ModelProto) -> bytes:
    """With numbers for names, and nothing about the program or machine that made it."""
    graph, names = model.graph, {"": ""}

    def renamed(name: str) -> str:
        return names.setdefault(name, str(len(names)))

    bare = onnx.GraphProto(name="network", input=graph.input, output=graph.output)
    bare.input[0].name = names[graph.input[0].name] = "rows"
    bare.output[0].name = names[graph.output[0].name] = "outputs"
    for node in graph.node:
        attributes = sorted(node.attribute, key=lambda each: each.name)
        inputs, outputs = map(renamed, node.input), map(renamed, node.output)
        bare.node.add(op_type=node.op_type, input=inputs, output=outputs, attribute=attributes)
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    bare.initializer.extend(
        onnx.numpy_helper.from_array(constants[old], names[old]) for old in names if old in constants
    )
    whole = onnx.ModelProto(ir_version=model.ir_version, opset_import=[{"version": OPSET}], graph=bare)
    return bytes(whole.SerializeToString(deterministic=True))
