"""A decision tree as one rule for each leaf, with the questions on the way to it merged by column."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from redshank.learn.encoding import Encoder, Stepped
from redshank.learn.model import Model
from redshank.learn.scorers.combining import Classified
from redshank.learn.scorers.trees import Trees
from redshank.learn.scorers.trees.counted import CountedTree
from redshank.learn.units import bounds
from redshank.schema.errors import DataError
from redshank.schema.rulebook import Among, HeldOut, Range, Rule, Rulebook

_Question = Range | Among
_Path = dict[str, _Question]
_MOST_LEAVES = 200_000


def read_tree(model: Model, blank: Rulebook) -> Rulebook | None:
    """Attacks come first, and then the rules that cover most."""
    scorer, encoder = model.scorer, model.encoder
    if not (isinstance(scorer, Classified) and isinstance(tree := scorer.probabilities, Trees)):
        return None
    if len(tree.roots) > 1 or tree.link != "mean":
        return None
    if tree.targets[0] or encoder.digits or any(isinstance(number, Stepped) for number in encoder.numbers):
        raise DataError("the model is damaged: its tree does not fit its columns")
    if (leaves := int(tree.is_leaf.sum())) > _MOST_LEAVES:
        raise DataError(f"its tree has {leaves:,} rules, and at most {_MOST_LEAVES:,} are shown; set max_depth")
    codes = model.decide(scorer.with_score(tree.answers))[tree.choices]
    covered, right = Counter[int](), Counter[int]()
    if isinstance(tree, CountedTree):
        covered.update(tree.held_leaves.tolist())
        right.update(tree.held_leaves[codes[tree.held_leaves] == tree.held_classes].tolist())
    paths = sorted(_paths(tree, encoder), key=lambda each: (codes[each[0]] == 0, -covered[each[0]], each[0]))
    rules = tuple(
        Rule(tuple(path.values()), model.classes[codes[leaf]], HeldOut(covered[leaf], right[leaf]) if covered else None)
        for leaf, path in paths
    )
    usual = {number.name: number.usual for number in encoder.numbers}
    return replace(blank, rules=rules, is_ordered=False, held_out_rows=covered.total(), usual=usual)


def _paths(tree: Trees, encoder: Encoder) -> Iterator[tuple[int, _Path]]:
    answers, lefts = _answers(tree, encoder), tree.lefts.tolist()
    waiting = [(0, _Path())]
    while waiting:
        node, path = waiting.pop()
        if node not in answers:
            yield node, path
        for side, answer in enumerate(answers.get(node, ())):
            merged = _merged(path[answer.column], answer) if answer.column in path else answer
            if not _is_empty(merged):
                waiting.append((lefts[node] + side, path | {answer.column: merged}))


def _answers(tree: Trees, encoder: Encoder) -> dict[int, tuple[_Question, _Question]]:
    """For each split, what holds on its left and on its right."""
    answers: dict[int, tuple[_Question, _Question]] = {}
    splits = np.flatnonzero(~tree.is_leaf)
    places = tree.inputs[splits]
    for place, number in enumerate(encoder.numbers):
        nodes = splits[places == place]
        for node, bound in zip(
            nodes.tolist(), bounds(number, tree.thresholds[nodes]) if len(nodes) else (), strict=True
        ):
            _require_sound(math.isfinite(bound.value))
            is_usual = number.usual <= bound.value
            above = bound._replace(is_included=False)
            answers[node] = Range(number.name, None, bound, is_usual), Range(number.name, above, None, not is_usual)
    hot = [each for category in encoder.categories for each in _hot_inputs(category.name, category.values)]
    for node in splits[places >= len(encoder.numbers)].tolist():
        _require_sound(0 <= tree.thresholds[node] < 1)
        met = hot[tree.inputs[node] - len(encoder.numbers)]
        answers[node] = replace(met, is_negated=not met.is_negated), met
    return answers


def _hot_inputs(column: str, values: tuple[str, ...]) -> list[Among]:
    return [*(Among(column, (value,)) for value in values), Among(column, tuple(sorted(values)), is_negated=True)]


def _merged(first: _Question, second: _Question) -> _Question:
    if isinstance(first, Range) and isinstance(second, Range):
        low = max(filter(None, (first.low, second.low)), default=None)
        high = min(filter(None, (first.high, second.high)), default=None)
        return Range(first.column, low, high, first.or_missing and second.or_missing)
    assert isinstance(first, Among) and isinstance(second, Among)
    if first.is_negated and second.is_negated:
        return replace(first, values=tuple(sorted({*first.values, *second.values})))
    named, other = (second, first) if first.is_negated else (first, second)
    return replace(named, values=tuple(each for each in named.values if (each in other.values) != other.is_negated))


def _is_empty(question: _Question) -> bool:
    if isinstance(question, Among):
        return not question.values and not question.is_negated
    return bool(question.low and question.high and question.low.value >= question.high.value)


def _require_sound(holds: object) -> None:
    if not holds:
        raise DataError("the model is damaged: one of its tree's questions has only one answer")
