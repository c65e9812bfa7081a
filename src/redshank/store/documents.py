"""Dataclasses to JSON and back, exactly: 1000 stays an integer, and text keeps its NULs and lone surrogates."""

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import is_dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

_Value = TypeVar("_Value")


def encode(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def decode(kind: type[_Value], parsed: object) -> _Value:
    """From parsed JSON. A field that the document lacks takes its default."""
    build: Callable[[object], _Value] = _builder(cast(Hashable, kind))
    return build(parsed)


def _plain(value: Any) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    return vars(value) if is_dataclass(value) else value.item()  # a NumPy scalar


@cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    if kind is datetime:
        return datetime.fromisoformat
    if get_origin(kind) in (Union, UnionType):
        build = _builder(next(each for each in get_args(kind) if each is not NoneType))
        return lambda value: None if value is None else build(value)
    if get_origin(kind) is tuple:
        build = _builder(get_args(kind)[0])
        return tuple if build is _same else lambda values: tuple(map(build, values))
    if hasattr(kind, "_make"):  # a named tuple of plain values
        return lambda values: kind(*values)
    if isinstance(kind, type) and is_dataclass(kind):
        fields = {name: _builder(hint) for name, hint in get_type_hints(kind).items()}
        return lambda given: kind(**{name: build(given[name]) for name, build in fields.items() if name in given})
    return _same


def _same(value: object) -> object:
    return value
