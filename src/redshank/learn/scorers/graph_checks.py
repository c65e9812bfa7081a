"""What an ONNX graph from an untrusted file may hold. Whatever is not listed here is refused."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from redshank.learn.scorers.scorer import require

OPSET = 17
_Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

_RECURRENT = {"GRU", "LSTM", "RNN"}
# fmt: off
OPERATORS = _RECURRENT | {
    "Abs", "Add", "Clip", "Concat", "Constant", "Div", "Elu", "Exp", "Expand", "Flatten", "Gather", "Gemm", "Identity",
    "LeakyRelu", "Log", "LogSoftmax", "MatMul", "Max", "Min", "Mul", "Neg", "Pow", "ReduceMax", "ReduceMean",
    "ReduceSum", "Relu", "Reshape", "Sigmoid", "Slice", "Softmax", "Softplus", "Split", "Sqrt", "Squeeze", "Sub",
    "Tanh", "Transpose", "Unsqueeze",
}
# fmt: on
# This leaves out external data, sparse tensors, other domains, functions, subgraphs and shapes that are merely claimed.
_FIELDS = {
    "ModelProto": {"ir_version", "opset_import", "graph"},
    "OperatorSetIdProto": {"version"},
    "GraphProto": {"name", "node", "initializer", "input", "output"},
    "NodeProto": {"op_type", "input", "output", "attribute"},
    "AttributeProto": {"name", "type", "f", "i", "s", "t", "floats", "ints", "strings"},
    "TensorProto": {"name", "dims", "data_type", "raw_data"},
    "ValueInfoProto": {"name", "type"},
    "TypeProto": {"tensor_type"},
    "Tensor": {"elem_type", "shape"},
    "TensorShapeProto": {"dim"},
    "Dimension": {"dim_value"},
}
_FLOAT, _INTEGER = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
_LARGEST_FILE, _MOST_NODES, _MOST_AXES = 1 << 27, 4096, 6
_MOST_NUMBERS, _MOST_PRODUCTS = 1 << 26, 1 << 28  # in all the tensors of a block; for each row
_MOST_ROWS, _MOST_OUTPUTS = 1024, 1 << 12


def checked_widths(content: bytes) -> tuple[int, int]:
    """The inputs and outputs of a row. Raises ValueError unless the graph is safe and quick to run."""
    require(len(content) <= _LARGEST_FILE, "the graph is too large")
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise ValueError("the graph is not ONNX") from None
    graph = model.graph
    require(max(len(graph.node), len(graph.initializer)) <= _MOST_NODES, "the graph has too many nodes")
    _require_plain(model)
    require([each.version for each in model.opset_import] == [OPSET], f"the graph must use operator set {OPSET}")
    require(len(graph.input) == len(graph.output) == 1, "the graph must have one input and one output")
    for node in graph.node:
        require(node.op_type in OPERATORS, f"the graph uses the operator {node.op_type!r}, which is not allowed")
    shapes = _shapes(model)
    taken, given = shapes[graph.input[0].name], shapes[graph.output[0].name]
    fits = len(taken) == len(given) == 2 and taken[0] == given[0] <= _MOST_ROWS and given[1] <= _MOST_OUTPUTS
    require(fits, "the graph must give a row of outputs for each row of a block")
    require(sum(map(math.prod, shapes.values())) <= _MOST_NUMBERS, "the graph needs too much memory")
    require(sum(_products(node, shapes) for node in graph.node) <= _MOST_PRODUCTS * taken[0], "the graph is too slow")
    return taken[1], given[1]


def _require_plain(message: Any) -> None:
    for field, value in message.ListFields():
        allowed = field.name in _FIELDS[message.DESCRIPTOR.name] or (field.name, value) == ("domain", "")
        found = "a custom operator domain" if field.name == "domain" else field.name.replace("_", " ")
        require(allowed, f"the graph has {found}, which is not allowed")
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                _require_plain(each)


def _shapes(model: onnx.ModelProto) -> _Shapes:
    """Of every tensor, as they follow from the input and the constants."""
    graph = model.graph
    try:
        onnx.checker.check_model(model)
        graph.output[0].type.tensor_type.ClearField("shape")
        graph = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ValueError(f"the graph is not valid: {' '.join(str(error).split())}") from None
    typed = {each.name: (each.data_type, tuple(each.dims)) for each in graph.initializer}
    require(graph.input[0].name not in typed, "the graph's input is a constant")
    for each in (*graph.value_info, *graph.input, *graph.output):
        tensor = each.type.tensor_type
        lengths = tuple(axis.dim_value for axis in tensor.shape.dim) if tensor.HasField("shape") else (0,)
        typed[each.name] = tensor.elem_type, lengths
    for name in {name for node in graph.node for name in node.output if name} | typed.keys():
        kind, shape = typed.get(name, (_FLOAT, (0,)))
        require(len(shape) <= _MOST_AXES and all(length > 0 for length in shape), "a tensor has no fixed size")
        require(kind in (_FLOAT, _INTEGER), "a tensor holds neither 32-bit floats nor indices")
    # Whole numbers are only ever constants: dividing them can stop the process.
    computed = [name for node in graph.node if node.op_type != "Constant" for name in node.output if name]
    floats = all(typed[name][0] == _FLOAT for name in (*computed, graph.input[0].name, graph.output[0].name))
    require(floats, "the graph must compute in 32-bit floats")
    return {name: shape for name, (_, shape) in typed.items()}


def _products(node: onnx.NodeProto, shapes: _Shapes) -> int:
    """At least the multiplications, or else the numbers read."""
    inputs = [shapes[name] for name in node.input if name]
    if node.op_type in _RECURRENT:
        return math.prod(inputs[0][:2]) * (math.prod(inputs[1]) + math.prod(inputs[2]))
    if node.op_type == "MatMul":
        return math.prod(shapes[node.output[0]]) * inputs[0][-1]
    if node.op_type == "Gemm":
        return math.prod(inputs[0]) * shapes[node.output[0]][1]
    return len(inputs) * max(math.prod(shapes[name]) for name in (*node.input, *node.output) if name)
