"""One field's values, as pySigma's modifiers leave them, to conditions on a column."""

import dataclasses
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from sigma import types

from redshank.detect.rules.sigma.documents import RuleError
from redshank.detect.rules.sigma.fields import Field
from redshank.schema.addresses import ADDRESS, PRIVATE, Network, address_number, address_text
from redshank.sources.text.values import service_name

_ANY, _ONE = types.SpecialChars.WILDCARD_MULTI, types.SpecialChars.WILDCARD_SINGLE
_COMPARISONS = {"LT": operator.lt, "LTE": operator.le, "GT": operator.gt, "GTE": operator.ge, "NEQ": operator.ne}
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_OCTETS, _GROUP = re.compile(r"([0-9]{1,3}\.){1,3}\*"), re.compile(r"[1-9a-f][0-9a-f]{3}:\*")
_OF_ADDRESSES = re.compile(r"[0-9a-f.:*?]*")
_BUSY_PORTS, _BLOCK, _SHORTEST_CLUE, _FEW_NETWORKS, _LONG_PATTERN = {53, 80, 443}, 1 << 16, 3, 8, 2000
TEXT, LOWER = pl.col("text"), pl.col("lower")


@dataclasses.dataclass(frozen=True)
class Check:
    """Rules that make the same check share it. `test` is of the field's column, or of its distinct values as text."""

    field: Field
    key: object
    test: pl.Expr = dataclasses.field(compare=False)
    is_textual: bool = dataclasses.field(compare=False, default=False)
    clues: tuple[object, ...] = dataclasses.field(
        compare=False, default=()
    )  # if any: it is false unless the field shows one


def checks_for(of: Field, values: Iterable[types.SigmaType]) -> list[Check]:
    """A row has one of the values if it passes any of these."""
    checks, numbers, networks, texts = [], list[float](), list[Network](), list[types.SigmaString]()
    for value in _plain(values):
        if isinstance(value, types.SigmaString | types.SigmaNumber | types.SigmaBool | types.SigmaCIDRExpression):
            if of.kind == "address" and (network := _network(value)):
                networks.append(network)
            elif of.kind == "number" and (number := _number(of, value)) is not None:
                numbers.append(number)
            else:
                texts.append(_string(of, value))
        else:
            checks.append(_special(of, value))
    if numbers:
        is_rare = of.name.endswith("_port") and _BUSY_PORTS.isdisjoint(numbers)
        checks.append(Check(of, tuple(numbers), pl.col(of.name).is_in(numbers), clues=tuple(numbers) * is_rare))
    if networks:
        is_rare = all(each.last - each.first < _BLOCK and not _is_private(each) for each in networks)
        key = tuple(networks)
        checks.append(Check(of, key, _in_networks(of.name, key), clues=key * is_rare))
    for is_cased in (False, True):
        if strings := [each for each in texts if isinstance(each, types.SigmaCasedString) == is_cased]:
            checks.append(_wildcards(of, strings, is_cased))
    return checks


def may_have_clue(of: Field, clues: Sequence[Any]) -> pl.Expr:
    """True at least where the field holds one of some words, is one of some numbers, or lies in a small network."""
    column = pl.col(of.name)
    if of.kind == "text":
        return column.str.contains_any(list(clues), ascii_case_insensitive=True)
    if of.kind == "number":
        return column.is_in(list(clues))
    blocks = np.zeros(_BLOCK, bool)  # by the 16 bits above the last 16
    blocks[[each.first // _BLOCK % _BLOCK for each in clues]] = True
    return pl.lit(pl.Series(blocks)).gather(column.cast(pl.UInt32, wrap_numerical=True) // _BLOCK)


def as_text(of: Field, distinct: pl.Series) -> pl.Series:
    if of.kind == "address":
        return pl.Series([address_text(each) for each in distinct], dtype=pl.String)
    if of.kind == "number":
        names = {str(number): name for name, number in of.codes.items()}
        return distinct.cast(pl.String).str.strip_suffix(".0").replace(names)
    return distinct


def check_pattern(pattern: str) -> None:
    """Polars' engine takes linear time, and so has no look-around and no back-references."""
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        cause = str(error).partition("\n\nThis error")[0].rpartition("error: ")[2].rstrip(".")
        raise RuleError(f"the regular expression {pattern[:60]} cannot be used: {cause}") from None


def _plain(values: Iterable[types.SigmaType]) -> Iterator[types.SigmaType]:
    for value in values:
        if isinstance(value, types.SigmaExpansion):
            yield from _plain(value.values)
        elif isinstance(value, types.SigmaString | types.SigmaRegularExpression) and value.contains_placeholder():
            raise RuleError("it has a placeholder, and nothing to fill it with")
        elif isinstance(value, types.SigmaTimestampPart | types.SigmaFieldReference):
            raise RuleError("the modifiers fieldref, minute, hour, day, week, month and year are not supported")
        else:
            yield value


def _special(of: Field, value: types.SigmaType) -> Check:
    column = pl.col(of.name)
    if isinstance(value, types.SigmaRegularExpression):
        flags = "".join(sorted(f"(?{value.sigma_to_re_flag[flag]})" for flag in value.flags))
        pattern = flags + value.regexp.to_plain_regex()
        check_pattern(pattern)
        return Check(of, pattern, TEXT.str.contains(pattern), is_textual=True)
    if isinstance(value, types.SigmaCompareExpression):
        if of.kind != "number":
            raise RuleError(f"{of.name} is no number, so it cannot be compared with one")
        return Check(
            of, (value.op, value.number.number), _COMPARISONS[value.op.name](column, float(value.number.number))
        )
    exists = isinstance(value, types.SigmaExists) and value.exists
    return Check(of, exists, column.is_not_null() if exists else column.is_null())


@lru_cache(64)  # many rules list the private networks
def _in_networks(name: str, networks: tuple[Network, ...]) -> pl.Expr:
    column, ordered = pl.col(name), sorted(networks)
    if len(ordered) <= _FEW_NETWORKS:
        return pl.any_horizontal(each.holds(column) for each in ordered)
    firsts = pl.Series([each.first for each in ordered], dtype=ADDRESS)
    lasts = pl.Series(list(accumulate((each.last for each in ordered), max, initial=0)), dtype=ADDRESS)
    place = pl.lit(firsts).search_sorted(column, "right")
    return (column <= pl.lit(lasts).gather(place)) & (place > 0)


def _is_private(network: Network) -> bool:
    return any(network.first in each for each in PRIVATE)


def _network(value: types.SigmaType) -> Network | None:
    """Also from the likes of `192.168.*`, which older rules have for want of `cidr`."""
    text = str(value).lower()
    if isinstance(value, types.SigmaCIDRExpression) or address_number(text) is not None:
        return Network.parse(text)
    if _OCTETS.fullmatch(text):
        count = text.count(".")
        first = text[:-1] + ".".join("0" * (4 - count))
        return Network.parse(f"{first}/{8 * count}") if address_number(first) is not None else None
    return Network.parse(f"{text[:-1]}:/16") if _GROUP.fullmatch(text) else None


def _number(of: Field, value: types.SigmaType) -> float | None:
    if isinstance(value, types.SigmaNumber):
        return float(value.number)
    text = str(value)
    if _NUMBER.fullmatch(text):
        return float(text)
    return next((float(number) for name, number in of.codes.items() if name.lower() == text.lower()), None)


def _string(of: Field, value: types.SigmaType) -> types.SigmaString:
    """A value that could never match is refused, or the rule would be silent for ever."""
    string = value if isinstance(value, types.SigmaString) else types.SigmaString(str(value).lower())
    is_odd = of.kind == "address" and not _OF_ADDRESSES.fullmatch(str(string).lower())
    if isinstance(value, types.SigmaCIDRExpression) or is_odd or (of.kind != "text" and not string.contains_special()):
        raise RuleError(
            f"{of.name} holds {'text' if of.kind == 'text' else f'one {of.kind}'}, never {str(value)[:60]!r}"
        )
    if of.name == "service" and type(string) is types.SigmaString and not string.contains_special():
        return types.SigmaString(_own_service(str(string)))
    return string


@cache
def _own_service(name: str) -> str:
    return str(pl.select(service_name(pl.lit(name))).item() or name)


def _wildcards(of: Field, strings: Sequence[types.SigmaString], is_cased: bool) -> Check:
    """Whole words and words between stars need no regular expression, and the rest share one."""
    values = [
        tuple(part.lower() if isinstance(part, str) and not is_cased else part for part in each.s) for each in strings
    ]
    whole, within, patterns = [], [], []
    for parts in values:
        words = [part for part in parts if isinstance(part, str)]
        if len(words) == len(parts):
            whole.append("".join(words))
        elif len(words) == 1 and parts == (_ANY, words[0], _ANY):
            within += words
        else:
            patterns.append(_pattern(parts))
    text, pattern = TEXT if is_cased else LOWER, "(?s)" + "|".join(patterns)
    if len(pattern) > _LONG_PATTERN:
        check_pattern(pattern)
    tests = [text.is_in(whole)] if whole else []
    tests += [text.str.contains_any(within)] if within else []
    tests += [text.str.contains(pattern)] if patterns else []
    clues = [max((part for part in parts if isinstance(part, str)), key=len, default="").lower() for parts in values]
    is_rare = of.is_varied and all(len(clue) >= _SHORTEST_CLUE and clue.isascii() for clue in clues)
    return Check(of, (is_cased, *values), pl.any_horizontal(tests), True, tuple(clues) * is_rare)


def _pattern(parts: Sequence[object]) -> str:
    pieces = [".*" if part is _ANY else "." if part is _ONE else pl.escape_regex(str(part)) for part in parts]
    start, end = parts[0] is _ANY, parts[-1] is _ANY
    return ("" if start else "^") + "".join(pieces[start : len(pieces) - end]) + ("" if end else "$")
