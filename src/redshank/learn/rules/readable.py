"""A model's rules in the table's own names and units. Applied in order to the raw table, they give its verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from ipaddress import IPv4Address

import numpy as np

from redshank.learn.encoding import Digits, Encoder, Stepped
from redshank.learn.model import Model
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.rules import Among, Between, Conjunction, RuleList, Term
from redshank.schema.errors import DataError


@dataclass(frozen=True)
class Condition:
    """Has `values`, a `network`, `digits`, or else bounds. A missing value meets only a negated condition."""

    column: str
    low: float | None = None  # `low <= value < high`; with neither bound, any number
    high: float | None = None
    values: tuple[str, ...] | None = None
    network: str | None = None  # IPv4, as 10.0.0.0/8, or as 10.0.0.5/255.0.0.255 where the mask is no prefix
    digits: str | None = None  # a whole number padded with zeros, where ? is any digit: 0080?0
    negated: bool = False


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]  # none in the last rule, which takes the rows that are left
    predicted: str  # at the model's threshold
    alarm: bool
    score: float
    covered: int  # the held-out rows that meet this rule first,
    correct: int  # those of them that are of the predicted class,
    held_out: int  # and all the held-out rows

    @property
    def coverage(self) -> float | None:
        return self.covered / self.held_out if self.held_out else None

    @property
    def precision(self) -> float | None:
        return self.correct / self.covered if self.covered else None


def rules_of(model: Model) -> list[Rule] | None:
    """None unless the model is a list of rules."""
    if not (isinstance(model.scorer, Classified) and isinstance(listed := model.scorer.probabilities, RuleList)):
        return None
    outputs = model.scorer.with_score(listed.probabilities)
    total = int(listed.held_out.sum())
    rules = []
    for terms, score, code, counts in zip(
        listed.rules, outputs[:, 0].tolist(), model.decide(outputs).tolist(), listed.held_out.tolist(), strict=True
    ):
        conditions = tuple(conditions_of(terms, model.encoder))
        rules.append(Rule(conditions, model.classes[code], code > 0, score, sum(counts), counts[code], total))
    return rules


def conditions_of(terms: Conjunction, encoder: Encoder) -> Iterator[Condition]:
    owners = encoder.owners
    digits = {each.name: each for each in encoder.digits}
    fixed: dict[str, dict[int, int]] = {}
    for term in terms:
        place = term.reads()[0]
        name, offset = owners[place], place - owners.index(owners[place])
        if name in digits and isinstance(term, Between) and term.high == term.low + 1 and not term.negated:
            _require_readable(fixed.setdefault(name, {}).setdefault(offset, term.low) == term.low < digits[name].base)
        else:
            yield _condition(term, name, place - offset, encoder)
    yield from (_pattern(digits[name], known) for name, known in fixed.items())


def _condition(term: Term, name: str, first: int, encoder: Encoder) -> Condition:
    number = encoder.numbers[first] if first < len(encoder.numbers) else None
    if isinstance(term, Between) and isinstance(number, Stepped):
        _require_readable(term.high <= len(number.cuts) + 1)
        bounds = None, *number.cuts, None
        return Condition(name, bounds[term.low], bounds[term.high], negated=term.negated)
    values = next((each.values for each in encoder.categories if each.name == name), ())
    places = np.array(term.reads()) - first
    _require_readable(isinstance(term, Among) and places.min() >= 0 and places.max() < len(values))
    condition = Condition(name, values=tuple(sorted(values[place] for place in places)))
    return replace(condition, negated=isinstance(term, Among) and term.negated)


def _pattern(digits: Digits, known: dict[int, int]) -> Condition:
    if not digits.is_address:
        return Condition(digits.name, digits="".join(str(known.get(place, "?")) for place in range(digits.places)))
    shifts = {place: 4 * (digits.places - 1 - place) for place in known}
    address = sum(known[place] << shift for place, shift in shifts.items())
    mask = 4 * len(known) if max(known) < len(known) else IPv4Address(sum(15 << shift for shift in shifts.values()))
    return Condition(digits.name, network=f"{IPv4Address(address)}/{mask}")


def _require_readable(holds: object) -> None:
    if not holds:
        raise DataError("the model is damaged: one of its rules does not fit its columns")
