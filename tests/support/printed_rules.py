"""Apply printed and exported rules to rows, one at a time, with no help from Redshank."""

import json
import operator
import re
from fnmatch import fnmatchcase
from ipaddress import ip_address

from sigma.collection import SigmaCollection
from sigma.conditions import ConditionAND, ConditionNOT, ConditionOR
from sigma.types import SigmaCasedString, SigmaCIDRExpression, SigmaCompareExpression, SigmaNull, SigmaNumber

_WORD = r'"(?:[^"\\]|\\.)*"|[^\s,{}"]+'
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MODIFIERS = {"LT": operator.lt, "LTE": operator.le, "GT": operator.gt, "GTE": operator.ge}


def text_verdicts(text, rows):
    text, _, filled = text.partition("\n\nA missing number counts as: ")
    heading, *blocks = text.split("\n\n")
    usual = {_plain(name): float(value) for name, value in re.findall(rf"({_WORD}) = ([^,]+)", filled)}
    rules = [[re.findall(_WORD, line) for line in block.splitlines()] for block in blocks]
    verdicts = []
    for row in rows:
        row = {name: usual.get(name) if value is None else value for name, value in row.items()}
        met = (_plain(title[1]) for title, *lines in rules if all(_holds(line[1:], row) for line in lines))
        verdicts.append(next(met))
        assert "The first rule that matches decides" in heading or next(met, None) is None
    return verdicts


def _plain(word):
    return json.loads(word) if word.startswith('"') else word


def _holds(words, row):
    if not words:
        return True
    if len(words) == 2 and words[1] == "missing":
        return row[_plain(words[0])] is None
    if words[1] != "is" and "or" in words:
        rest = words[words.index("or") + 1 :]
        first = words[: words.index("or")]
        return _holds(first, row) or _holds(
            [first[0 if len(first) == 3 else 2], *rest] if len(rest) == 1 else rest, row
        )
    if len(words) == 5 and words[1] in _SIGNS:
        value = row[_plain(words[2])]
        return value is not None and _SIGNS[words[1]](float(words[0]), value) and _holds(words[2:], row)
    value = row[_plain(words[0])]
    match words[1:]:
        case [sign, limit] if sign in _SIGNS:
            return value is not None and _SIGNS[sign](value, float(limit))
        case ["is", "not", *rest]:
            return not _holds([words[0], "is", *rest], row)
        case ["is", "missing"]:
            return value is None
        case ["is", "in", network]:
            address, mask = network.split("/")
            mask = int(ip_address(mask)) if "." in mask else (1 << 32) - (1 << 32 - int(mask))
            return value is not None and "." in value and int(ip_address(value)) & mask == int(ip_address(address))
        case ["is", "like", digits]:
            return value is not None and fnmatchcase(f"{int(value):06}", digits.rjust(6, "0"))
        case ["is", "one", "of", *values] | ["is", *values]:
            return value in map(_plain, values)
    raise AssertionError(words)


def sigma_classes(text, rows):
    """For each row, the classes of all the rules that match it."""
    rules = [
        (rule.custom_attributes["redshank"]["class"], rule.detection.parsed_condition[0].parse())
        for rule in SigmaCollection.from_yaml(text).rules
    ]
    return [{name for name, tree in rules if _matches(tree, row)} for row in rows]


def _matches(node, row):
    if isinstance(node, ConditionNOT):
        return not _matches(node.args[0], row)
    if isinstance(node, ConditionAND | ConditionOR):
        return (all if isinstance(node, ConditionAND) else any)(_matches(each, row) for each in node.args)
    value, wanted = row[node.field], node.value
    if isinstance(wanted, SigmaNull) or value is None:
        return isinstance(wanted, SigmaNull) and value is None
    if isinstance(wanted, SigmaCompareExpression):
        return _MODIFIERS[wanted.op.name](value, wanted.number.number)
    if isinstance(wanted, SigmaCIDRExpression):
        return ip_address(value) in wanted.network
    if isinstance(wanted, SigmaNumber):
        return value == wanted.number
    assert not wanted.contains_special()
    text = "".join(wanted.s)
    return value == text if isinstance(wanted, SigmaCasedString) else value.lower() == text.lower()
