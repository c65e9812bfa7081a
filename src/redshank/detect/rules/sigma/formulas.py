"""A rule's searches and condition as one formula over checks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple, TypeAlias

import polars as pl
from sigma import conditions
from sigma.rule import SigmaDetection, SigmaDetectionItem, SigmaDetections
from sigma.types import SigmaNull, SigmaRegularExpression, SigmaString, SigmaType

from redshank.detect.rules.sigma.checks import Check, check_pattern, checks_for
from redshank.detect.rules.sigma.documents import RuleError
from redshank.detect.rules.sigma.fields import Field, Source

_MOST_VALUES, _MOST_CHECKS, _MOST_MODIFIERS, _MOST_BRACKETS = 100_000, 5000, 5, 8
_RARITY = {"text": 0, "address": 1, "number": 2}


class Joined(NamedTuple):
    by: Literal["and", "or", "not"]
    parts: Sequence["Formula"]


Formula: TypeAlias = Check | Joined


def formula_of(detection: Mapping[str, Any], source: Source) -> Formula:
    _check_keys([search for name, search in detection.items() if name != "condition"], source)
    builder = _Builder(SigmaDetections.from_dict(dict(detection)), source)
    return _join("or", [builder.of(_parsed(each)) for each in builder.searches.parsed_condition])


def checks_in(formula: Formula) -> Iterator[Check]:
    if isinstance(formula, Check):
        yield formula
    else:
        for part in formula.parts:
            yield from checks_in(part)


def expression(formula: Formula, outcome: Callable[[Check], pl.Expr | bool]) -> pl.Expr | bool:
    """Checks that are known to be false on every row fold away, and most rules with them."""
    if isinstance(formula, Check):
        return outcome(formula)
    parts = [expression(part, outcome) for part in formula.parts]
    if formula.by == "not":
        return not parts[0] if isinstance(parts[0], bool) else ~parts[0]
    decisive = formula.by == "or"
    if any(part is decisive for part in parts):
        return decisive
    if undecided := [part for part in parts if not isinstance(part, bool)]:
        return (pl.any_horizontal if decisive else pl.all_horizontal)(undecided)
    return not decisive


def clues_of(formula: Formula) -> dict[Field, list[object]]:
    """Rare values, of which every matching row shows one. Empty if there are none such."""
    if isinstance(formula, Check):
        return {formula.field: list(formula.clues)} if formula.clues else {}
    options = [clues_of(part) for part in formula.parts if formula.by != "not"]
    if formula.by == "and":
        return min(filter(None, options), key=lambda clues: max(_RARITY[of.kind] for of in clues), default={})
    return merged(options) if all(options) else {}


def merged(options: Sequence[Mapping[Field, Sequence[object]]]) -> dict[Field, list[object]]:
    every: dict[Field, list[object]] = {}
    for clues in options:
        for of, values in clues.items():
            every.setdefault(of, []).extend(values)
    return every


class _Builder:
    def __init__(self, searches: SigmaDetections, source: Source) -> None:
        self.searches, self._source = searches, source
        self._values = self._checks = 0

    def of(self, node: object) -> Formula:
        match node:
            case conditions.ConditionIdentifier(identifier=name):
                if name not in self.searches.detections:
                    raise RuleError(f"its condition names {name}, which is not defined")
                return self.of(self.searches[name])
            case conditions.ConditionSelector():
                if not (chosen := node.resolve_referenced_detections(self.searches)):
                    raise RuleError(f"its condition names {node.pattern}, which matches no search")
                return self._linked(node.cond_class, chosen)
            case conditions.ConditionNOT():
                return Joined("not", [self.of(node.args[0])])
            case conditions.ConditionItem():
                return self._linked(type(node), node.args)
            case SigmaDetection():
                return self._linked(node.item_linking, node.detection_items)
        assert isinstance(node, SigmaDetectionItem)
        return self._item(node)

    def _linked(self, linking: object, nodes: Sequence[object]) -> Formula:
        return _join("and" if linking is conditions.ConditionAND else "or", [self.of(each) for each in nodes])

    def _item(self, item: SigmaDetectionItem) -> Formula:
        if item.field is None:
            raise RuleError("it searches for keywords in whole log lines; name a field")
        of, values = self._source.find(item.field), item.value or [SigmaNull()]
        groups = [[each] for each in values] if item.value_linking is conditions.ConditionAND else [values]
        self._values += len(values)
        self._checks += len(groups)
        if self._values > _MOST_VALUES or self._checks > _MOST_CHECKS:
            raise RuleError(f"it has more than {_MOST_VALUES:,} values or {_MOST_CHECKS:,} conditions")
        formula = _join("and", [_join("or", self._checks_for(of, group)) for group in groups])
        return Joined("not", [formula]) if item.negated else formula

    def _checks_for(self, of: Field, values: Sequence[SigmaType]) -> list[Check]:
        paths = [each for each in values if of.stands_for_uri and _has_slash(each)]
        return checks_for(of, values) + (checks_for(self._source.find("uri"), paths) if paths else [])


def _has_slash(value: SigmaType) -> bool:
    text = value.regexp if isinstance(value, SigmaRegularExpression) else value
    return isinstance(text, SigmaString) and "/" in str(text)


def _join(by: Literal["and", "or"], parts: Sequence[Formula]) -> Formula:
    return parts[0] if len(parts) == 1 else Joined(by, parts)


def _parsed(condition: conditions.SigmaCondition) -> object:
    text = condition.condition
    if not isinstance(text, str):
        raise RuleError("its condition is not text")
    if "|" in text:
        raise RuleError("its condition counts or correlates events, and rules here judge one record at a time")
    if max(accumulate((each == "(") - (each == ")") for each in text), default=0) > _MOST_BRACKETS:
        raise RuleError(f"its condition has brackets more than {_MOST_BRACKETS} deep")
    return condition.parse(postprocess=False)


def _check_keys(search: object, source: Source) -> None:
    """Ahead of pySigma, where a chain of encodings would multiply, and a bad pattern would be logged."""
    if isinstance(search, list):
        for each in search:
            _check_keys(each, source)
    elif isinstance(search, dict):
        for key, values in search.items():
            name, *modifiers = str(key).split("|")
            if name:
                source.find(name)
            if len(modifiers) > min(len(set(modifiers)), _MOST_MODIFIERS):
                raise RuleError(f"{name} has a modifier twice, or more than {_MOST_MODIFIERS}")
            if "re" in modifiers:
                for pattern in values if isinstance(values, list) else [values]:
                    check_pattern(str(pattern))
