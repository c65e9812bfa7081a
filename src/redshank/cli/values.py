"""Reads the values that users type."""

import json
import os
from typing import TypeVar

import click

from redshank.schema.errors import UsageError

_Ids = TypeVar("_Ids", str, tuple[str, ...])


def comma_separated(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """The callback of an option that may be repeated, or hold a list."""
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def is_path(word: str) -> bool:
    """For telling that arguments are swapped. `Path.exists` raises for a word that is too long."""
    return os.access(word, os.F_OK)


def share(text: str) -> float:
    """As 0.01 or as 1%."""
    try:
        return float(text.strip().removesuffix("%") + "e-2" if text.strip().endswith("%") else text)
    except ValueError:
        raise ValueError(f"{text!r} is not a share such as 0.01 or 1%") from None


def incident_ids(context: click.Context, option: click.Parameter, given: _Ids) -> _Ids:
    """The 1 of a ranked list would else be taken for the start of some other incident's id."""
    for each in [given] if isinstance(given, str) else given:
        if each.isdecimal() and len(each) < 3:
            raise UsageError(f"{each} looks like a place in the list; give the id that is below the incident's title")
    return given


def keyed(pairs: tuple[str, ...]) -> dict[str, str]:
    texts = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not of the form KEY=VALUE")
        texts[key.strip().replace("-", "_")] = text
    return texts


def setting_value(text: str) -> object:
    """A value is JSON, such as 10, true or [64, 32], or else plain text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def assignments(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, object]:
    return {key: setting_value(text) for key, text in keyed(pairs).items()}
