"""Rules as Sigma. Each stands alone, and matches just the flows that the model gives its class by that rule or an
earlier one: the earlier rules of other classes become its exceptions.
"""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TextIO

import yaml

from redshank.features.flows import DERIVED
from redshank.respond.rules.sigma_fields import Search, fields_of, search_for, why_no_search
from redshank.respond.rules.text import condition_text, figures, quoted
from redshank.schema.rulebook import Among, Condition, Range, Rule, Rulebook
from redshank.schema.wording import counted, listed, printable

_NAMESPACE = uuid.UUID("5b0c7a3e-6f1d-4c57-9a0e-2d8f4b6c91e3")
_LOGSOURCE = {"category": "network_connection", "product": "redshank"}
_LONGEST_TITLE, _ENOUGH_ROWS = 256, 30


class Export(NamedTuple):
    documents: list[dict[str, Any]]
    left_out: dict[str, list[int]]  # the numbers of the rules, by reason


class _Dumper(yaml.SafeDumper):
    def represent_list(self, data: Iterable[Any]) -> yaml.SequenceNode:
        """A list of plain values fits on a line."""
        is_flat = not any(isinstance(each, dict) for each in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)


_Dumper.add_representer(list, _Dumper.represent_list)


def export(book: Rulebook) -> Export:
    fields, result = fields_of(book.columns), Export([], {})
    for number, rule in enumerate(book.rules, 1):
        exceptions = _exceptions(book, number)
        if reason := _why_not(book, rule, exceptions, fields):
            result.left_out.setdefault(reason, []).append(number)
        else:
            result.documents.append(_document(book, number, exceptions, fields))
    return result


def write_sigma(exported: Export, stream: TextIO) -> None:
    yaml.dump_all(exported.documents, stream, _Dumper, sort_keys=False, explicit_start=True, width=120)


def summary_lines(exported: Export, book: Rulebook) -> Iterator[str]:
    yield f"Exported {len(exported.documents):,} of {counted(len(book.rules), 'rule')} as Sigma"
    for reason, numbers in exported.left_out.items():
        which = f"{'rule' if len(numbers) == 1 else 'rules'} {listed(_runs(numbers), most=len(numbers))}"
        yield printable(f"Not exported, {which}: {reason}")
    if derived := sorted({name for each in exported.documents for name in each["redshank"].get("derived_fields", ())}):
        yield f"Fields that Redshank derives, and another tool would have to: {', '.join(derived)}"


def _runs(numbers: Sequence[int]) -> list[str]:
    """Three or more in a row are one range."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
    return [text for run in runs for text in ([f"{run[0]}-{run[-1]}"] if len(run) > 2 else map(str, run))]


def _exceptions(book: Rulebook, number: int) -> dict[int, Rule]:
    rule = book.rules[number - 1]
    earlier = enumerate(book.rules[: number - 1], 1) if book.is_ordered else ()
    return {place: each for place, each in earlier if each.verdict != rule.verdict and _may_overlap(each, rule)}


def _may_overlap(first: Rule, second: Rule) -> bool:
    own = {each.column: each for each in first.conditions}
    return not any(_excludes(each, other) or _excludes(other, each) for each in second.conditions
                   if (other := own.get(each.column)))  # fmt: skip


def _excludes(first: Condition, second: Condition) -> bool:
    if isinstance(first, Range) and isinstance(second, Range):
        if first.is_outside or second.is_outside or (first.or_missing and second.or_missing):
            return False
        high, low = first.high, second.low  # of the bounds that one model has, only one side's are included
        return bool(high and low and high.value <= low.value)
    if isinstance(first, Among) and isinstance(second, Among) and not first.is_negated:
        return all((value in second.values) == second.is_negated for value in first.values)
    return False


def _why_not(book: Rulebook, rule: Rule, exceptions: Mapping[int, Rule], fields: Mapping[str, str]) -> str:
    if rule.verdict == book.benign and not rule.then:  # breaking a rule of a profile does lead to alarms
        return "the class is benign, so there is no alarm to raise"
    if reason := book.why_not_sigma or _obstacle(rule.conditions, fields):
        return reason
    for place, earlier in exceptions.items():
        if reason := _obstacle(earlier.conditions, fields):
            return f"rule {place} comes first and makes an exception, but {reason}"
    if any(not earlier.conditions for earlier in exceptions.values()):
        return "no row can reach it"
    return "" if rule.conditions or exceptions else "it has no condition, so every flow would raise an alarm"


def _obstacle(conditions: Sequence[Condition], fields: Mapping[str, str]) -> str:
    if reason := next(filter(None, map(why_no_search, conditions)), ""):
        return reason
    foreign = [quoted(each.column) for each in conditions if each.column not in fields]
    return f"no flow log has the training table's {foreign[0]}" if foreign else ""


def _document(book: Rulebook, number: int, exceptions: Mapping[int, Rule], fields: Mapping[str, str]) -> dict[str, Any]:
    rule, searches = book.rules[number - 1], dict[str, Search]()

    def clause(conditions: Sequence[Condition], prefix: str) -> str:
        terms = []
        for search in (search_for(each, fields[each.column]) for each in conditions):
            name = prefix + search.name
            while name in searches:
                name += "_too"
            searches[name] = search
            terms.append(f"not {name}" if search.is_negated else name)
        return " and ".join(terms)

    clauses = [clause(rule.conditions, "")]
    clauses += [f"not ({clause(each.conditions, f'rule{place}_')})" for place, each in exceptions.items()]
    detection = {name: each.maps if len(each.maps) > 1 else each.maps[0] for name, each in searches.items()}
    detection["condition"] = " and ".join(filter(None, clauses))  # type: ignore[assignment]
    derived = sorted({field for each in searches.values() for field in each.fields} & DERIVED)
    return {
        "title": printable(f"{rule.verdict} ({book.detector} rule {number})")[-_LONGEST_TITLE:],
        "id": str(uuid.uuid5(_NAMESPACE, json.dumps([rule.verdict, detection]))),
        "status": "experimental",
        "description": printable(_description(book, rule, exceptions)),
        "author": "Redshank",
        "logsource": dict(_LOGSOURCE),
        "detection": detection,
        "level": _level(rule),
        "redshank": {"class": rule.verdict} | ({"derived_fields": derived} if derived else {}),
    }


def _description(book: Rulebook, rule: Rule, exceptions: Mapping[int, Rule]) -> str:
    texts = [condition_text(each, book) for each in rule.conditions]
    when = " and ".join(f"({text})" if " or " in text else text for text in texts) or "no other rule matches"
    unless = f", unless rule {listed(list(exceptions))} matches".replace(" and ", " or ") if exceptions else ""
    source = f" Learnt from {book.trained_on}." if book.trained_on else ""
    measured = f" On held-out rows, {figures(rule, book)}." if rule.held_out and rule.held_out.covered else ""
    return f"Flows where {when}{unless if rule.conditions else ''}.{source}{measured}"


def _level(rule: Rule) -> str:
    """By how well the rule held up, as a model knows nothing of harm."""
    covered, right = rule.held_out or (0, 0)
    if not covered or right < 0.9 * covered:
        return "low"
    return "high" if covered >= _ENOUGH_ROWS and right >= 0.99 * covered else "medium"
