"""What a stream detector has learnt, as plain data that a model file can hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from redshank.learn.scorers.scorer import require

_LARGEST_FIGURE = 1e30
LARGEST_COUNT = 1 << 30


@dataclass(frozen=True)
class State:
    """It may come from a hostile file, so each way to read it raises ValueError unless it finds what was asked for."""

    facts: Mapping[str, Any]
    names: tuple[str, ...]
    arrays: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "State":
        return cls(facts, tuple(arrays), tuple(arrays.values()))

    def __or__(self, other: "State") -> "State":
        return State({**self.facts, **other.facts}, self.names + other.names, self.arrays + other.arrays)

    def check(self) -> None:
        require(len(set(self.names)) == len(self.names) == len(self.arrays), "its arrays do not match their names")

    def count(self, name: str) -> int:
        value: Any = self.facts.get(name)
        require(type(value) is int and 0 <= value < LARGEST_COUNT, f"{name!r} is not a count")
        return int(value)

    def texts(self, name: str) -> list[str]:
        value: Any = self.facts.get(name)
        require(isinstance(value, list) and all(type(each) is str for each in value), f"{name!r} is no list of text")
        return list(value)

    def array(self, name: str, dtype: Any, *shape: int | None) -> np.ndarray:
        """None stands for an axis of any length. Integers of 32 bits are ticks or counts."""
        require(name in self.names, f"{name!r} is missing")
        array = self.arrays[self.names.index(name)]
        fits = array.ndim == len(shape) and all(
            want in (None, has) for want, has in zip(shape, array.shape, strict=True)
        )
        require(fits and array.dtype == dtype, f"{name!r} has the wrong type or shape")
        require(_is_in_range(array), f"{name!r} holds a value that is out of range")
        return array


def _is_in_range(array: np.ndarray) -> bool:
    if array.dtype == np.bool_:
        return bool((array.view(np.uint8) <= 1).all())
    if array.dtype == np.int32:
        return bool(((array >= 0) & (array < LARGEST_COUNT)).all())
    return array.dtype.kind != "f" or bool((abs(array) < _LARGEST_FIGURE).all())
