"""Rules as one JSON object a line, in the order in which they are tried."""

import json
from collections.abc import Iterator

from redshank.respond.rules.text import condition_text
from redshank.schema.rulebook import Among, Condition, Fuzzy, Joined, Network, Pattern, Range, Rulebook


def json_lines(book: Rulebook) -> Iterator[str]:
    for number, rule in enumerate(book.rules, 1):
        covered, right = rule.held_out or (0, 0)
        described = {
            "rule": number,
            "class": rule.verdict,
            "alarm": rule.verdict != book.benign,
            "conditions": [_described(each, book) for each in rule.conditions],
            "coverage": covered / book.held_out_rows if rule.held_out and book.held_out_rows else None,
            "precision": right / covered if covered else None,
            "held_out": rule.held_out and {"rows": book.held_out_rows, "covered": covered, "right": right},
        }
        described |= {"then": [_described(each, book) for each in rule.then]} if rule.then else {}
        described |= {} if rule.weight is None else {"weight": rule.weight}
        yield json.dumps(described | ({"remark": rule.remark} if rule.remark else {}))


def _described(condition: Condition, book: Rulebook) -> dict[str, object]:
    described: dict[str, object] = {"column": condition.column, "text": condition_text(condition, book)}
    match condition:
        case Among(values=values):
            described["not_in" if condition.is_negated else "in"] = values
        case Range():
            described |= condition.limits() | {"outside": condition.is_outside, "or_missing": condition.or_missing}
        case Network(network=network):
            described["network"] = network
        case Pattern(digits=digits):
            described["digits"] = digits
        case Fuzzy():
            described |= {"set": condition.set_name, "corners": condition.corners(), "negated": condition.is_negated}
        case Joined(parts=parts):
            del described["column"]
            described["any" if condition.is_or else "all"] = [_described(each, book) for each in parts]
    return described
