"""An engine as a tree of JSON, and back, exactly.

Objects are rebuilt from their attributes without running their code, and only for classes that hold state. What is
fixed is named by its path, and taken from a fresh engine, which must have the same `shape`.
"""

from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, timedelta
from hashlib import sha256
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from redshank.detect.engine import Engine
from redshank.pipeline.watching.anatomy import (
    PLAIN,
    STATEFUL,
    as_bytes,
    holds_state,
    is_fixed,
    is_large,
    parts,
    used_rows,
)
from redshank.pipeline.watching.saving.archive import ArchiveReader, ArchiveWriter
from redshank.schema.ledger import Ledger

_COLLECTIONS: dict[str, Any] = {each.__name__: each for each in (tuple, frozenset, list, set, dict, Counter)}
_SIMPLE: dict[str, Callable[[Any], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "timedelta": lambda fields: timedelta(*fields),
    "bytes": bytes.fromhex,
    "scalar": lambda fields: np.array(fields[1], fields[0])[()],
}
_LEDGER = "ledger"


class Blueprint:
    """Of an engine that has seen nothing yet."""

    def __init__(self, fresh: Engine) -> None:
        found = [(path, each) for path, each in parts(fresh) if not path.startswith("/allowances")]
        self.fixed = {_LEDGER if isinstance(each, Ledger) else path: each for path, each in found if is_fixed(each)}
        outline = [_outline(path, each) for path, each in found]
        self.shape = sha256(ascii(outline).encode()).hexdigest()


def _outline(path: str, value: Any) -> object:
    if isinstance(value, np.ndarray):
        return path, value.shape, value.dtype.descr
    if isinstance(value, pl.DataFrame):
        return path, value.columns
    names = sorted(getattr(value, "__dict__", ())) if holds_state(type(value)) else None
    return path, names and (type(value).__name__, names)


class Encoder:
    def __init__(self, blueprint: Blueprint, engine: Engine, archive: ArchiveWriter) -> None:
        self._archive, self._used = archive, used_rows([each for _, each in parts(engine)])
        self._fixed = {id(each): path for path, each in blueprint.fixed.items()}
        self._seen: dict[int, int] = {}
        self._alive: list[object] = []  # so that no id is used twice

    def node(self, value: Any) -> Any:
        """Plain JSON, or a list that starts with a tag. What can be changed in place is numbered, and written once."""
        if type(value) in PLAIN:
            return value
        if isinstance(value, Ledger) or id(value) in self._fixed:
            return ["fixed", self._fixed.get(id(value), _LEDGER)]
        if id(value) in self._seen:
            return ["same", self._seen[id(value)]]
        if immutable := self._immutable(value):
            return immutable
        self._seen[id(value)] = len(self._alive)
        self._alive.append(value)
        return self._mutable(value)

    def _immutable(self, value: Any) -> list[Any] | None:
        if isinstance(value, date):
            return ["datetime" if isinstance(value, datetime) else "date", value.isoformat()]
        if isinstance(value, timedelta):
            return ["timedelta", [value.days, value.seconds, value.microseconds]]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, np.generic):
            return ["scalar", [value.dtype.str, value.item()]]
        if isinstance(value, pl.Series):
            return ["series", self._archive.frame(value.to_frame())]
        if isinstance(value, tuple | frozenset):
            return ["tuple", _name_of(type(value)), list(map(self.node, value))]
        return None

    def _mutable(self, value: Any) -> list[Any]:
        if isinstance(value, pl.DataFrame):
            return ["frame", self._archive.frame(value) if value.width else None]
        if is_large(value):  # mostly zeros
            rows = np.flatnonzero(as_bytes(value)[: self._used.get(id(value))].any(axis=1))
            return ["sparse", len(value), self._archive.array(rows), self._archive.array(value[rows])]
        if isinstance(value, np.ndarray):
            return ["array", self._archive.array(value)]
        if isinstance(value, np.random.Generator):
            return ["random", value.bit_generator.state]
        name = _name_of(type(value))
        if isinstance(value, list | set):
            return ["items", name, list(map(self.node, value))]
        pairs = value if isinstance(value, dict) else vars(value)
        return ["pairs", name, [[self.node(key), self.node(each)] for key, each in pairs.items()]]


class Decoder:
    def __init__(self, blueprint: Blueprint, archive: ArchiveReader) -> None:
        self._fixed, self._archive = blueprint.fixed, archive
        self._made: list[Any] = []

    def value(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        tag, *fields = node
        if tag in _SIMPLE:
            return _SIMPLE[tag](*fields)
        if tag in ("fixed", "same"):
            return self._fixed[fields[0]] if tag == "fixed" else self._made[fields[0]]
        if tag == "series":
            return self._archive.frame(fields[0]).to_series()
        if tag == "tuple":
            kind, items = _class_called(fields[0]), map(self.value, fields[1])
            return frozenset(items) if kind is frozenset else tuple.__new__(kind, items)
        if tag in ("items", "pairs"):
            return self._collection(tag, *fields)
        self._made.append(self._leaf(tag, fields))
        return self._made[-1]

    def _collection(self, tag: str, name: str, nodes: list[Any]) -> Any:
        """It is numbered before it is filled, as its contents may lead back to it."""
        kind = _class_called(name)
        self._made.append(made := kind() if name in _COLLECTIONS else object.__new__(kind))
        if tag == "items":
            (made.extend if kind is list else made.update)(list(map(self.value, nodes)))
        else:
            pairs = [(self.value(key), self.value(each)) for key, each in nodes]
            dict.update(made if name in _COLLECTIONS else vars(made), pairs)
        return made

    def _leaf(self, tag: str, fields: list[Any]) -> Any:
        if tag == "frame":
            return self._archive.frame(fields[0]) if fields[0] else pl.DataFrame()
        if tag == "random":
            (random := np.random.default_rng()).bit_generator.state = fields[0]
            return random
        if tag == "array":
            return self._archive.array(fields[0])
        length, rows, values = fields[0], self._archive.array(fields[1]), self._archive.array(fields[2])
        array = np.zeros((length, *values.shape[1:]), values.dtype)
        array[rows] = values
        return array


def _name_of(kind: type) -> str:
    if kind in _COLLECTIONS.values():
        return kind.__name__
    if not holds_state(kind):
        raise TypeError(f"a detector keeps a {kind.__module__}.{kind.__name__}, which no checkpoint can hold")
    return f"{kind.__module__}:{kind.__name__}"


def _class_called(name: str) -> Any:
    if name in _COLLECTIONS:
        return _COLLECTIONS[name]
    module, _, own = name.partition(":")
    kind = getattr(import_module(module), own, None) if module.startswith(STATEFUL) else None
    if not (isinstance(kind, type) and holds_state(kind)):
        raise ValueError(f"{name!r} is no part of a detector")
    return kind
