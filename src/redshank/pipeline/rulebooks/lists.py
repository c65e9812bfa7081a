"""The ordered list of a rule learner."""

from dataclasses import replace

from redshank.learn.model import Model
from redshank.learn.rules import readable
from redshank.schema.rulebook import Among, Bound, Condition, HeldOut, Network, Pattern, Range, Rule, Rulebook


def read_list(model: Model, blank: Rulebook) -> Rulebook | None:
    if not (found := readable.rules_of(model)):
        return None
    held = found[0].held_out
    rules = tuple(
        Rule(
            tuple(map(as_condition, each.conditions)),
            each.predicted,
            HeldOut(each.covered, each.correct) if held else None,
        )
        for each in found
    )
    return replace(blank, rules=rules, held_out_rows=held)


def as_condition(given: readable.Condition) -> Condition:
    if given.values is not None:
        return Among(given.column, given.values, given.negated)
    if given.network is not None:
        return Network(given.column, given.network)
    if given.digits is not None:
        return Pattern(given.column, given.digits)
    low = None if given.low is None else Bound(given.low, True, given.low)
    high = None if given.high is None else Bound(given.high, False, given.high)
    return Range(given.column, low, high, or_missing=given.negated, is_outside=given.negated)
