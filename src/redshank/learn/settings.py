"""A detector's settings are the fields of its dataclass, and their annotations say what is valid."""

from functools import cache
from typing import Annotated, Any, TypeAlias, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from redshank.learn.registry import require_torch
from redshank.schema.errors import UsageError

Count: TypeAlias = Annotated[int, Field(ge=1, lt=1 << 31)]
Several: TypeAlias = Annotated[int, Field(ge=2, le=1 << 16)]
Neighbours: TypeAlias = Annotated[int, Field(ge=1, le=256)]
Units: TypeAlias = Annotated[int, Field(ge=1, le=2048)]
KernelGamma: TypeAlias = Annotated[float, Field(gt=0, le=1e6)]
Patience: TypeAlias = Annotated[int, Field(ge=0)]
Layers: TypeAlias = Annotated[int, Field(ge=1, le=16)]
DenseLayers: TypeAlias = Annotated[int, Field(ge=0, le=16)]
Seed: TypeAlias = Annotated[int, Field(ge=0)]
Positive: TypeAlias = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share: TypeAlias = Annotated[float, Field(gt=0, lt=1)]
Minority: TypeAlias = Annotated[float, Field(ge=0, lt=0.5)]


def checked_settings(learner: Any) -> dict[str, Any]:
    """The settings, each as the type that it is declared with. The preset fills in those that are None."""
    given = {name: _checked(type(learner), name, value) for name, value in learner.get_params(deep=False).items()}
    if (preset := given.get("preset", "none")) != "none":
        require_torch(f"the preset {preset}")
    return given | {name: value for name, value in learner.presets.get(preset, {}).items() if given[name] is None}


def accepts(learner: Any, name: str, value: object) -> bool:
    try:
        _checked(type(learner), name, value)
    except UsageError:
        return False
    return True


def _checked(owner: type, name: str, value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else tuple(value) if isinstance(value, list) else value
    try:
        return _adapters(owner)[name].validate_python(value, strict=True)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].replace("Input should", "must")
        raise UsageError(f"the setting {name} {cause}, not {value!r}") from None


@cache
def _adapters(owner: type) -> dict[str, TypeAdapter[Any]]:
    hints, config = get_type_hints(owner, include_extras=True), ConfigDict(arbitrary_types_allowed=True)
    return {name: TypeAdapter(hints.get(name, Any), config=config) for name in owner().get_params(deep=False)}
