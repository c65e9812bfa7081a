"""Mutations of a model file's manifest, arrays and graphs, which leave each well formed."""

import copy
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from redshank.learn.scorers.graph_checks import OPERATORS

_MANIFEST = "manifest.json"
_INTEGERS = [0, 1, 2, -1, -2, 63, 64, 255, 4096, 65536, 2**31 - 1, -(2**31), 2**32, 2**63 - 1, -(2**63)]
_FLOATS = [0.0, -0.0, -1.0, 0.5, 1e-45, 1e-320, 1e-30, 1e9, 1e19, 3e38, -3e38, 1e308, -1e308]
_OTHERS = [None, True, "", "x", "bytes", "^.*$", "\0", [], {}, [[]], 10**400, float("nan")]
_KINDS = ["?", "u1", "i1", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def mutate(content: bytes, random: Random, edit: Callable[[bytes], bytes]) -> bytes:
    """Now and then the zip itself is edited instead. What comes of that is edited only as bytes from then on."""
    if random.random() < 0.05 or not _is_ours(content):
        return edit(content) if random.random() < 0.5 else content[:-300] + edit(content[-300:])[:300]
    files = _unpacked(content)
    for _ in range(random.choice([1, 1, 1, 2])):
        name = _MANIFEST if random.random() < 0.35 else random.choice(list(files))
        change = _manifest if name == _MANIFEST else _array if name.endswith(".npy") else _graph
        files[name] = change(files[name], random)
    return _packed(files)


def repacked(content: bytes) -> bytes:
    return _packed(_unpacked(content))


def _unpacked(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _packed(files: dict[str, bytes]) -> bytes:
    """Not compressed, which is quicker. It ends in a checksum of the whole, which tells it from a damaged one."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue() + zlib.crc32(stream.getvalue()).to_bytes(4)


def _is_ours(content: bytes) -> bool:
    return len(content) > 4 and zlib.crc32(content[:-4]).to_bytes(4) == content[-4:]


def _manifest(content: bytes, random: Random) -> bytes:
    manifest = json.loads(content)
    places = list(_places(manifest))
    keys = sorted({str(key) for _, key in places if isinstance(key, str)} | {"0"})
    wanted = random.choice(keys)  # by name, so that long lists do not take all the turns
    holder, key = random.choice([each for each in places if str(each[1]) == wanted] or places)
    value, other = holder[key], copy.deepcopy((place := random.choice(places))[0][place[1]])
    if random.random() < 0.2:
        holder[key] = random.choice([*_OTHERS, other, other, other])
    elif isinstance(value, list):
        holder[key] = random.choice([value[1:], value[:1], value + value[-1:], value[::-1], []])
    elif isinstance(value, int | float):
        holder[key] = random.choice([value + 1, value - 1, *(_INTEGERS if isinstance(value, int) else _FLOATS)])
    else:
        alike = [each[0][each[1]] for each in places if type(each[0][each[1]]) is type(value)]
        holder[key] = copy.deepcopy(random.choice(alike))
    return json.dumps(manifest).encode()


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _array(content: bytes, random: Random) -> bytes:
    np.save(stream := io.BytesIO(), _changed(np.load(io.BytesIO(content)), random).copy())
    return stream.getvalue()


@np.errstate(all="ignore")
def _changed(array: np.ndarray, random: Random) -> np.ndarray:
    array = np.atleast_1d(array).copy()
    if random.random() < 0.2 or not array.size:
        shapes = [array[1:], array[:0], array[:1], array[..., 1:], array.T, array.ravel(), np.concatenate([array] * 2)]
        return random.choice([*shapes, array.astype(random.choice(_KINDS))])
    cells, place = array.reshape(-1), random.randrange(array.size)
    near = [cells[place].item() + 1, cells[place].item() - 1, cells.max().item() + 1, random.choice(cells), place]
    value = random.choice(near if random.random() < 0.5 else _FLOATS if array.dtype.kind == "f" else _INTEGERS)
    cells[place if random.random() < 0.8 else slice(None)] = np.array(float(value)).astype(array.dtype)
    return array


def _graph(content: bytes, random: Random) -> bytes:
    model = onnx.load_model_from_string(content)
    graph, choice = model.graph, random.random()
    node = random.choice(graph.node)
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute if each.HasField("t"))]
    if choice < 0.35 and tensors:
        tensor = random.choice(tensors)
        tensor.CopyFrom(numpy_helper.from_array(_changed(numpy_helper.to_array(tensor), random), tensor.name))
    elif choice < 0.6 and node.attribute:
        attribute, value = random.choice(node.attribute), random.choice(_INTEGERS)
        if attribute.ints:
            attribute.ints[random.randrange(len(attribute.ints))] = value
        elif attribute.HasField("i"):
            attribute.i = value
        else:
            node.attribute.remove(attribute)
    elif choice < 0.8 and node.input:
        names = ["", *(name for each in graph.node for name in each.input)]
        node.input[random.randrange(len(node.input))] = random.choice(names)
    elif choice < 0.95:
        node.op_type = random.choice(sorted(OPERATORS))
    else:
        random.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = random.choice(_INTEGERS)
    return model.SerializeToString()
