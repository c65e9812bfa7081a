"""Rules as a numbered list. The wording is regular enough to be parsed."""

import json
import re
from collections.abc import Iterator

from redshank.schema.rulebook import (
    FUZZY_SETS,
    Among,
    Bound,
    Condition,
    Fuzzy,
    Joined,
    Network,
    Pattern,
    Range,
    Rule,
    Rulebook,
    Special,
    leaves,
)
from redshank.schema.wording import counted, printable

_PLAIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./:+-]*")


def text_lines(book: Rulebook) -> Iterator[str]:
    yield from map(printable, _heading(book))
    margin = len(str(len(book.rules)))
    for number, rule in enumerate(book.rules, 1):
        yield ""
        weight = "" if rule.weight is None else f"weight {_number(rule.weight)}"
        remarks = "; ".join(filter(None, (weight, figures(rule, book), rule.remark)))
        yield printable(f"{number:>{margin}}. {quoted(rule.verdict)}" + (f"   ({remarks})" if remarks else ""))
        for line in _conditions(rule, book):
            yield printable(" " * (margin + 2) + line)
    used = {condition.column for rule in book.rules for condition in leaves(rule.conditions)}
    if usual := [f"{quoted(name)} = {_rounded(value)}" for name, value in book.usual.items() if name in used]:
        yield ""
        yield f"A missing number counts as: {', '.join(usual)}"
    yield from map(printable, _fuzzy_sets(book))


def _heading(book: Rulebook) -> Iterator[str]:
    source = f", trained on {book.trained_on}" if book.trained_on else ""
    yield f"{counted(len(book.rules), 'rule')} of {book.detector}{source}. The benign class is {quoted(book.benign)}."
    yield book.how or ("The first rule that matches decides." if book.is_ordered else "Each row matches one rule.")
    if book.held_out_rows:
        yield f"Coverage and precision are on {counted(book.held_out_rows, 'held-out row')}."
    else:
        yield "This model has no counts from held-out rows."


def _fuzzy_sets(book: Rulebook) -> Iterator[str]:
    conditions = (each for rule in book.rules for each in leaves(rule.conditions))
    if peaks := {quoted(each.column): each.peaks for each in conditions if isinstance(each, Fuzzy)}:
        yield ""
        yield "A set is true at its peak, and falls in a straight line to false at the peaks beside it."
        yield "Low and high stay true beyond their peaks."
        margin = max(map(len, peaks))
        for name, cells in [("", FUZZY_SETS), *((name, map(_number, peaks[name])) for name in sorted(peaks))]:
            yield name.ljust(margin) + "".join(f"  {cell:>11}" for cell in cells)


def _conditions(rule: Rule, book: Rulebook) -> list[str]:
    parts, word = rule.conditions, "and"
    if len(parts) == 1 and isinstance(parts[0], Joined) and parts[0].is_or:
        parts, word = parts[0].parts, "or "
    lines = [f"{word if index else 'if '} {condition_text(each, book)}" for index, each in enumerate(parts)]
    lines += [f"{'then' if lines else 'expect'} {condition_text(each, book)}" for each in rule.then]
    return lines or ["otherwise" if len(book.rules) > 1 else "always"]


def figures(rule: Rule, book: Rulebook) -> str:
    if rule.held_out is None:
        return ""
    covered, right = rule.held_out
    if not covered:
        return "covers no held-out row"
    coverage, precision = _percent(covered, book.held_out_rows), _percent(right, covered)
    return f"coverage {coverage}, precision {precision}: {right:,} of {counted(covered, 'row')}"


def condition_text(condition: Condition, book: Rulebook) -> str:
    column = quoted(condition.column)
    match condition:
        case Range(low=None, high=None):
            return f"{column} is {'missing' if condition.is_outside else 'not missing'}"
        case Range():
            says_missing = condition.or_missing and condition.column not in book.usual  # else the last line says it
            return _range_text(condition, column) + (" or missing" if says_missing else "")
        case Among(values=values):
            verb, words = "is not" if condition.is_negated else "is", ", ".join(map(quoted, values))
            return f"{column} {verb} {words}" if len(values) == 1 else f"{column} {verb} one of {{{words}}}"
        case Network(network=network):
            return f"{column} is in {network}"
        case Pattern(digits=digits):
            return f"{column} is like {digits.lstrip('0') or '0'}"
        case Fuzzy():
            return f"{column} is {'not ' * condition.is_negated}{condition.set_name}"
        case Joined(parts=parts):
            return f"({(' or ' if condition.is_or else ' and ').join(condition_text(each, book) for each in parts)})"
        case Special(text=text):
            return f"{column} {text}"


def _range_text(condition: Range, column: str) -> str:
    def compared(sign: str, bound: Bound, or_equal: bool) -> str:
        return f"{column} {sign}{'=' * or_equal} {_number(bound.shown)}"

    low, high = condition.low, condition.high
    if condition.is_outside:
        ends = (("<", low), (">", high))
        return " or ".join(compared(sign, bound, not bound.is_included) for sign, bound in ends if bound)
    if low and high:
        return f"{_number(low.shown)} <{'=' * low.is_included} {compared('<', high, high.is_included)}"
    return "".join(compared(sign, bound, bound.is_included) for sign, bound in ((">", low), ("<", high)) if bound)


def quoted(text: str) -> str:
    """As a JSON string, unless it is one plain word."""
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _rounded(value: float) -> str:
    return _number(value if value % 1 == 0 else float(f"{value:.7g}"))


def _percent(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    share = 100 * part / max(whole, 1)
    return f"{min(share, 99.9):.1f}%" if 0.1 <= share < 100 else f"{share:.0f}%" if share >= 100 else f"{share:.1g}%"
