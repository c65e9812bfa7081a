"""The ordered list of a rule learner. Applied in order to the raw table, its rules give the model's verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from ipaddress import IPv4Address

import numpy as np

from redshank.learn.encoding import Digits, Encoder, Stepped
from redshank.learn.model import Model
from redshank.learn.scorers import rules as saved
from redshank.learn.scorers.combining import Classified
from redshank.schema.errors import DataError
from redshank.schema.rulebook import Among, Bound, Condition, HeldOut, Network, Pattern, Range, Rule, Rulebook


def read_list(model: Model, blank: Rulebook) -> Rulebook | None:
    if not (isinstance(model.scorer, Classified) and isinstance(listed := model.scorer.probabilities, saved.RuleList)):
        return None
    codes, total = model.decide(model.scorer.with_score(listed.probabilities)).tolist(), int(listed.held_out.sum())
    rules = tuple(
        Rule(
            conditions_of(terms, model.encoder), model.classes[code], HeldOut(sum(held), held[code]) if total else None
        )
        for terms, code, held in zip(listed.rules, codes, listed.held_out.tolist(), strict=True)
    )
    return replace(blank, rules=rules, held_out_rows=total)


def conditions_of(terms: saved.Conjunction, encoder: Encoder) -> tuple[Condition, ...]:
    return tuple(_conditions(terms, encoder))


def _conditions(terms: saved.Conjunction, encoder: Encoder) -> Iterator[Condition]:
    """The digits of one address or port make one condition."""
    owners = encoder.owners
    digits = {each.name: each for each in encoder.digits}
    fixed: dict[str, dict[int, int]] = {}
    for term in terms:
        place = term.reads()[0]
        name, offset = owners[place], place - owners.index(owners[place])
        if name in digits and isinstance(term, saved.Between) and term.high == term.low + 1 and not term.negated:
            _require_readable(fixed.setdefault(name, {}).setdefault(offset, term.low) == term.low < digits[name].base)
        else:
            yield _condition(term, name, place - offset, encoder)
    yield from (_pattern(digits[name], known) for name, known in fixed.items())


def _condition(term: saved.Term, name: str, first: int, encoder: Encoder) -> Condition:
    number = encoder.numbers[first] if first < len(encoder.numbers) else None
    if isinstance(term, saved.Between) and isinstance(number, Stepped):
        _require_readable(term.high <= len(number.cuts) + 1)
        cuts = None, *number.cuts, None
        ends = (cuts[term.low], True), (cuts[term.high], False)
        low, high = (None if cut is None else Bound(cut, is_included, cut) for cut, is_included in ends)
        return Range(name, low, high, or_missing=term.negated, is_outside=term.negated)
    values = next((each.values for each in encoder.categories if each.name == name), ())
    places = np.array(term.reads()) - first
    _require_readable(isinstance(term, saved.Among) and places.min() >= 0 and places.max() < len(values))
    return Among(name, tuple(sorted(values[place] for place in places)), isinstance(term, saved.Among) and term.negated)


def _pattern(digits: Digits, known: dict[int, int]) -> Condition:
    if not digits.is_address:
        return Pattern(digits.name, "".join(str(known.get(place, "?")) for place in range(digits.places)))
    shifts = {place: 4 * (digits.places - 1 - place) for place in known}
    address = sum(known[place] << shift for place, shift in shifts.items())
    mask = 4 * len(known) if max(known) < len(known) else IPv4Address(sum(15 << shift for shift in shifts.values()))
    return Network(digits.name, f"{IPv4Address(address)}/{mask}")


def _require_readable(holds: object) -> None:
    if not holds:
        raise DataError("the model is damaged: one of its rules does not fit its columns")
