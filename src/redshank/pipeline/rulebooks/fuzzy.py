"""Weighted fuzzy rules."""

from dataclasses import replace

import numpy as np

from redshank.learn.encoding import Encoder
from redshank.learn.model import Model
from redshank.learn.scorers.fuzzy.rules import FIRES_ABOVE, FuzzyRuleSet
from redshank.learn.scorers.fuzzy.sets import HOT, Fuzzified
from redshank.learn.scorers.fuzzy.trees.kernels import JOINING_ORDER, OR, SETS, UNUSED
from redshank.schema.errors import DataError
from redshank.schema.rulebook import FUZZY_SETS, Among, Condition, Fuzzy, HeldOut, Joined, Rule, Rulebook

_WHY_NOT_SIGMA = "a fuzzy condition is true by degrees and the strongest rule decides, while Sigma only matches or not"


def read_fuzzy(model: Model, blank: Rulebook) -> Rulebook | None:
    if not isinstance(fuzzy := model.scorer, FuzzyRuleSet):
        return None
    encoder, total = model.encoder, int(fuzzy.held_out.sum())
    conditions = [*(_conditions(*tree, encoder) for tree in zip(fuzzy.terms, fuzzy.joins, strict=True)), ()]
    rules = tuple(
        Rule(own, model.classes[code], HeldOut(sum(counts), counts[code]) if total else None, weight=weight)
        for own, code, counts, weight in zip(
            conditions, [*fuzzy.codes, 0], fuzzy.held_out.tolist(), [*fuzzy.weights.tolist(), None], strict=True
        )
    )
    how = (
        "A rule's strength is its weight times its truth, where and is the minimum, or the maximum and not 1 - x. "
        f"The strongest rule decides, if its strength is above {model.threshold!r}."
    )
    if model.threshold != FIRES_ABOVE:
        how += f" The held-out rows were counted at {FIRES_ABOVE}."
    usual = {each.name: each.usual for each in encoder.numbers}
    return replace(
        blank, rules=rules, is_ordered=False, held_out_rows=total, usual=usual, how=how, why_not_sigma=_WHY_NOT_SIGMA
    )


def _conditions(terms: np.ndarray, joins: np.ndarray, encoder: Encoder) -> tuple[Condition, ...]:
    branches = [_term(term, encoder) for term in terms.tolist()]
    for leaf in JOINING_ORDER:
        if joins[leaf] != UNUSED:
            left, is_or = leaf & (leaf - 1), bool(joins[leaf] == OR)
            parts = tuple(dict.fromkeys(_parts(branches[left], is_or) + _parts(branches[leaf], is_or)))
            branches[left] = Joined(parts, is_or) if len(parts) > 1 else parts[0]
    return _parts(branches[0], is_or=False)


def _parts(condition: Condition, is_or: bool) -> tuple[Condition, ...]:
    """A branch that is joined as its parent is needs no brackets."""
    return condition.parts if isinstance(condition, Joined) and condition.is_or == is_or else (condition,)


def _term(term: int, encoder: Encoder) -> Condition:
    (place, chosen), is_negated = divmod(term // 2, SETS), bool(term % 2)
    if place < len(encoder.numbers) and isinstance(number := encoder.numbers[place], Fuzzified):
        return Fuzzy(number.name, FUZZY_SETS[chosen], number.peaks, is_negated)
    owners = encoder.owners
    category = next((each for each in encoder.categories if each.name == owners[place]), None)
    if category is None or chosen != HOT:
        raise DataError("the model is damaged: one of its rules does not fit its columns")
    if own := category.values[place - owners.index(category.name) :][:1]:
        return Among(category.name, own, is_negated)
    return Among(category.name, category.values, not is_negated)
