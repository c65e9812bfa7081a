"""A model as a zip of a JSON manifest, plain arrays and ONNX graphs. Nothing in it is unpickled or trusted."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from importlib import metadata
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from redshank.learn.array_archive import ArrayReader, ArrayWriter
from redshank.learn.encoding import Category, Digits, Encoder, Number, Stepped
from redshank.learn.model import Model
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.dense import DenseLayer, Network
from redshank.learn.scorers.fusion import Named, Panel, Surprise
from redshank.learn.scorers.fuzzy.rules import FuzzyRuleSet
from redshank.learn.scorers.fuzzy.sets import Fuzzified
from redshank.learn.scorers.graph import Graph
from redshank.learn.scorers.immune import Cells, Spheres
from redshank.learn.scorers.kernel_machine import KernelMachine
from redshank.learn.scorers.neighbours import NeighbourDistance, NeighbourVote, RelativeDistance
from redshank.learn.scorers.profile import Pattern, Profile
from redshank.learn.scorers.rules import Among, Between, RuleList
from redshank.learn.scorers.scorer import Scorer, require
from redshank.learn.scorers.tiers import Stretched, Tiers
from redshank.learn.scorers.trees import Trees
from redshank.learn.scorers.trees.counted import CountedTree
from redshank.learn.scorers.views import Projection, WithRanks
from redshank.learn.state import State
from redshank.learn.traces.judges.language import CallLanguage, Repertoires
from redshank.learn.traces.judges.predictions import CallRules
from redshank.learn.traces.judges.recurrent import CallNetwork
from redshank.learn.traces.judges.windows import KnownWindows
from redshank.learn.traces.model import TraceModel
from redshank.schema.errors import FileError
from redshank.schema.files import replacing

FORMAT, VERSION = "redshank-model", 2

# The names of these classes and of their fields are part of the format.
_SCORERS: tuple[type[Scorer], ...] = (
    Cells,
    Classified,
    CountedTree,
    DenseLayer,
    FuzzyRuleSet,
    Graph,
    KernelMachine,
    Named,
    NeighbourDistance,
    NeighbourVote,
    Network,
    Panel,
    Profile,
    Projection,
    RelativeDistance,
    RuleList,
    Spheres,
    Stretched,
    Surprise,
    Tiers,
    Trees,
    WithRanks,
)
_OTHER_PARTS = Model, State, Encoder, Number, Stepped, Fuzzified, Digits, Category, Between, Among, Pattern
_TRACE_PARTS = TraceModel, CallLanguage, CallNetwork, CallRules, KnownWindows, Repertoires
_PARTS: dict[str, type] = {part.__name__: part for part in (*_OTHER_PARTS, *_TRACE_PARTS, *_SCORERS)}
_HINTS = {part: get_type_hints(part) for part in _PARTS.values()}
_MANIFEST, _LARGEST_MANIFEST, _DEEPEST = "manifest.json", 1 << 22, 32


def save_model(model: Model | TraceModel | State, path: str | PathLike[str]) -> None:
    """A failure leaves an older file at `path` whole."""
    try:
        model.check()
        with replacing(Path(path)) as stream, zipfile.ZipFile(stream, "w") as archive:
            writer = ArrayWriter(archive)
            manifest = {
                "format": FORMAT,
                "version": VERSION,
                "release": metadata.version("redshank"),
                "model": _pack(model, writer),
            }
            writer.add_file(_MANIFEST, json.dumps(manifest, indent=1, allow_nan=False).encode(), _LARGEST_MANIFEST)
    except ValueError as error:
        raise FileError(path, f"the model cannot be saved: {error}") from None


def load_model(path: str | PathLike[str]) -> Model | TraceModel:
    """Open a model that `redshank train` wrote. Its `score(frame)` gives the score table."""
    model = load_trained(path)
    if isinstance(model, State):
        raise FileError(
            path,
            "it holds only a baseline, which judges hosts over time and scores no rows; use it with analyze --model",
        )
    return model


def load_trained(path: str | PathLike[str], content: bytes | None = None) -> Model | TraceModel | State:
    """A model, which may bring a baseline along, a model of traces, or a baseline alone. Or from its `content`."""
    try:
        with zipfile.ZipFile(path if content is None else io.BytesIO(content)) as archive:
            reader = ArrayReader(archive)
            described = _described_model(reader, path)
            part = described.get("part") if isinstance(described, dict) else None
            kind = next((each for each in (State, TraceModel) if part == each.__name__), Model)
            model: Model | TraceModel | State = _unpack(described, kind, "model", reader)
            reader.require_all_read()
        model.check()
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise FileError(path, "not a Redshank model, or a damaged one") from None
    except RecursionError:
        raise FileError(path, "not a usable model: the manifest is nested too deeply") from None
    except (ValueError, OverflowError) as error:
        raise FileError(path, f"not a usable model: {str(error)[:200]}") from None
    return model


def _described_model(reader: ArrayReader, path: object) -> object:
    try:
        manifest = json.loads(reader.file(_MANIFEST, _LARGEST_MANIFEST))
    except json.JSONDecodeError:
        raise ValueError("the manifest is not JSON") from None
    require(isinstance(manifest, dict) and manifest.get("format") == FORMAT, "the manifest is not Redshank's")
    version = manifest.get("version")
    require(type(version) is int and 0 < version < 1 << 31, "the manifest has no valid version")
    if version > VERSION:
        raise FileError(path, f"the model has format version {version}, newer than {VERSION}; upgrade Redshank")
    _require_shallow(manifest, _DEEPEST)
    return manifest.get("model")


def _require_shallow(value: object, levels: int) -> None:
    if isinstance(value, dict | list):
        require(levels, "the manifest is nested too deeply")
        for each in value.values() if isinstance(value, dict) else value:
            _require_shallow(each, levels - 1)


def _pack(value: Any, writer: ArrayWriter) -> object:
    if isinstance(value, np.ndarray):
        return {"array": writer.add_array(value)}
    if isinstance(value, bytes):
        return {"graph": writer.add_graph(value)}
    if isinstance(value, tuple):
        return [_pack(each, writer) for each in value]
    if isinstance(value, Mapping):
        return json.loads(json.dumps(dict(value), default=_plain), parse_constant=str)
    if value is None or isinstance(value, str | int | float | np.generic):
        return _plain(value) if isinstance(value, np.generic) else value
    name = type(value).__name__
    require(_PARTS.get(name) is type(value), f"{name} is not among the parts that a model file can hold")
    return {"part": name} | {field.name: _pack(getattr(value, field.name), writer) for field in fields(value)}


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _unpack(value: Any, hint: Any, name: str, reader: ArrayReader) -> Any:
    """Build what the annotation `hint` promises, or refuse."""
    kind, wrong = get_origin(hint) or hint, f"{name!r} has the wrong type"
    if kind is UnionType:  # something or None
        return None if value is None else _unpack(value, get_args(hint)[0], name, reader)
    if kind is tuple:
        require(isinstance(value, list), wrong)
        return tuple(_unpack(each, get_args(hint)[0], name, reader) for each in value)
    if kind is float:
        require(type(value) in (int, float) and math.isfinite(value), f"{name!r} is not a finite number")
        return float(value)
    if kind in (int, bool, str):
        require(type(value) is kind, wrong)
        require(kind is not str or value.encode(errors="replace").decode() == value, f"{name!r} is not valid text")
        return value
    require(isinstance(value, dict), wrong)
    if kind is bytes:
        return reader.graph(str(value.get("graph")))
    if kind is np.ndarray:
        return reader.array(str(value.get("array")))
    return value if kind is Mapping else _unpack_part(value, kind, name, reader)


def _unpack_part(described: dict[str, Any], kind: type, name: str, reader: ArrayReader) -> object:
    part = _PARTS.get(str(described.get("part")))
    if part is None:
        raise ValueError(f"{name!r} is of a kind that this release does not know, {described.get('part')!r}")
    require(issubclass(part, kind), f"{name!r} has the wrong type")
    hints, given = _HINTS[part], described.keys() - {"part"}
    require(given <= {field.name for field in fields(part)}, f"{name!r} has a field that this release does not know")
    values = {key: _unpack(described[key], hints[key], key, reader) for key in sorted(given)}
    try:
        return part(**values)  # a field that was added later has a default
    except TypeError:
        raise ValueError(f"{name!r} lacks a field") from None
