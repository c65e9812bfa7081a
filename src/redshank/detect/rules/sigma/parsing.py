"""A YAML document to a rule."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sigma.exceptions import SigmaError

from redshank.detect.rules.loading import Unusable
from redshank.detect.rules.sigma.documents import RuleError, documents, parse_document
from redshank.detect.rules.sigma.fields import HTTP, NAMED_FLOWS, Source, source_of
from redshank.detect.rules.sigma.formulas import Formula, formula_of
from redshank.sources.inputs import Input

_SEVERITIES = {"critical": 1, "high": 1, "medium": 2, "low": 3, "informational": 4}
_TECHNIQUE = re.compile(r"ATTACK\.(T[0-9]{4}(?:\.[0-9]{3})?)")
_LONGEST_TITLE = 256
_NOT_RULES = {
    "correlation": "it is a correlation rule, and rules here judge one record at a time",
    "filter": "it is a filter of other rules; put its exception in them, or in an allow rule",
    "action": "it is part of a rule collection, which Sigma 2 has dropped",
}


class Rule(NamedTuple):
    number: int  # below zero, to keep clear of other tools' numbers
    title: str
    place: str
    origin: str
    severity: int
    is_informational: bool
    techniques: list[str]
    formulas: Mapping[Source, Formula]


def read_sigma(files: Sequence[Input], unusable: list[Unusable]) -> list[Rule]:
    rules: dict[int, Rule] = {}
    for file in files:
        name = file.account.name
        try:
            texts = list(documents(file))
        except RuleError as error:
            unusable.append(Unusable(name, None, str(error)))
            continue
        for line, text in texts:
            try:
                rule = _rule(text, f"{name}:{line}")
                if (first := rules.setdefault(rule.number, rule)) is not rule:
                    raise RuleError(f"it repeats the rule at {first.place}")
            except RuleError as error:
                unusable.append(Unusable(name, line + (error.offset or 0), str(error)))
    return list(rules.values())


def _rule(text: bytes, place: str) -> Rule:
    try:
        return _rule_from(parse_document(text), place)
    except SigmaError as error:
        raise RuleError(f"not valid Sigma: {str(error)[:200]}") from None
    except RecursionError:
        raise RuleError("its condition is nested too deeply") from None
    except (ValueError, TypeError, AttributeError, LookupError) as error:  # how PyYAML and pySigma meet odd values
        raise RuleError(f"a value has the wrong form: {str(error)[:200]}") from None


def _rule_from(document: Mapping[str, Any], place: str) -> Rule:
    for key, reason in _NOT_RULES.items():
        if key in document:
            raise RuleError(reason)
    for key, kind in (("title", str), ("logsource", dict), ("detection", dict)):
        if not isinstance(document.get(key), kind):
            raise RuleError(f"it has no {key}")
    title, detection, source = (
        document["title"][:_LONGEST_TITLE],
        document["detection"],
        source_of(document["logsource"]),
    )
    if (level := str(document.get("level") or "medium").lower()) not in _SEVERITIES:
        raise RuleError(f"its level is not one of {', '.join(_SEVERITIES)}")
    if "timeframe" in detection:
        raise RuleError(_NOT_RULES["correlation"])
    formulas = {source: formula_of(detection, source)}
    if source == HTTP:
        with suppress(RuleError):
            formulas[NAMED_FLOWS] = formula_of(detection, NAMED_FLOWS)
    verdict = (document.get("redshank") or {}).get("class")
    digest = hashlib.sha256(ascii((title, source.name, detection)).encode()).digest()
    return Rule(
        number=-1 - int.from_bytes(digest[:7]),
        title=title,
        place=place,
        origin=f"Sigma, level {level}" + (f", class {verdict}" if verdict else ""),
        severity=_SEVERITIES[level],
        is_informational=level == "informational",
        techniques=[found[1] for tag in document.get("tags") or () if (found := _TECHNIQUE.fullmatch(tag.upper()))],
        formulas=formulas,
    )
