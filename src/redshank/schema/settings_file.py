"""Reads settings from TOML, and says exactly what is wrong with them."""

import math
import tomllib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import TypeAdapter, ValidationError

from redshank.schema.addresses import Network, address_number
from redshank.schema.allowing import Allowance
from redshank.schema.errors import FileError, UsageError
from redshank.schema.policy import check_blocking, check_outputs
from redshank.schema.settings import Settings
from redshank.schema.wording import suggestion

SETTINGS_VERSION = 1
_FRACTIONS = ("_rates", "_odds", "_share")
_MAY_BE_ZERO = ("duplicate_seconds",)
_MAY_HOLD_SECRETS = ("output", "output.url", "output.url_env", "output.url_file")
_LARGEST = 1e12


def load_settings(path: Path) -> Settings:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if (version := document.pop("version", SETTINGS_VERSION)) != SETTINGS_VERSION:
            raise UsageError(f"version {version} needs a newer Redshank; this one reads version {SETTINGS_VERSION}")
        _check_table(document, Settings, "")
        settings = TypeAdapter(Settings).validate_python(document)
        _check_meaning(settings)
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(part for part in first["loc"] if isinstance(part, str))
        value = "" if place in _MAY_HOLD_SECRETS else f" = {first['input']!r}"
        raise FileError(path, f"{place}{value}: {first['msg'].lower()}") from None
    except ValueError as error:
        raise FileError(path, str(error)) from None
    return settings


def _check_table(table: dict[str, Any], kind: Any, prefix: str) -> None:
    """Refuse unknown keys and senseless numbers, and let a single value stand for a list of one."""
    hints = get_type_hints(kind)
    for key, value in table.items():
        if key not in hints:
            known = [prefix + name for name in hints]
            raise UsageError(
                f"there is no setting {prefix + key!r}{_elsewhere(key) or suggestion(prefix + key, known)}"
            )
        inner = next((each for each in (hints[key], *get_args(hints[key])) if is_dataclass(each)), None)
        values = value if isinstance(value, list) else [value]
        if ... in get_args(hints[key]):
            table[key] = values
        for each in values:
            if inner and isinstance(each, dict):
                _check_table(each, inner, f"{prefix}{key}.")
            elif isinstance(each, int | float):
                _check_number(prefix + key, each)
        if key.endswith("_rates") and values != sorted(set(values), key=str):
            raise UsageError(f"{prefix + key}: the honest hosts' rate comes first, and must be the lower")


def _elsewhere(key: str) -> str:
    """A key under the wrong heading is an easy slip in TOML."""
    sections = {name: hint for name, hint in get_type_hints(Settings).items() if is_dataclass(hint)}
    homes = [f"under [{name}]" for name, hint in sections.items() if key in {field.name for field in fields(hint)}]
    homes += ["at the top of the file"] * (key in get_type_hints(Settings))
    return f"; {key} belongs {' or '.join(homes)}" if homes else ""


def _check_number(name: str, value: float) -> None:
    limit = 1 if name.endswith(_FRACTIONS) else _LARGEST
    is_sound = 0 < value < limit or (value == 0 and name.endswith(_MAY_BE_ZERO))
    if isinstance(value, bool) or math.isnan(value) or not is_sound:
        raise UsageError(f"{name} = {value}: it must be a number above 0 and below {limit:g}")


def _check_meaning(settings: Settings) -> None:
    for text in (*settings.home_networks, *settings.relays.gateways):
        Network.parse(text)
    for name, addresses in settings.hosts.items():
        for text in [addresses] if isinstance(addresses, str) else addresses:
            if address_number(text) is None:
                raise UsageError(f"hosts.{name}: {text!r} is not an address")
    for rule in settings.allow:
        Allowance(rule)
    check_outputs(settings.output)
    check_blocking(settings.blocking)
    try:
        ZoneInfo(settings.time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"time_zone = {settings.time_zone!r}: not a zone such as 'Europe/Prague' or 'UTC'") from None
