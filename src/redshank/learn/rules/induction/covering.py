"""Rules for one class after another, from the rarest."""

from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.learn.rules.induction.growing import Conjunction, Examples, Table, grown, pruned, pruned_for_accuracy
from redshank.learn.rules.induction.theory import Theory

_SURPLUS_BITS = 64  # adding rules stops once the description is this much longer than the shortest so far


class Induced(NamedTuple):
    """The first rule that holds gives a row its class. If none does, the default."""

    rules: list[Conjunction]
    classes: list[int]
    default: int


def induce(
    values: np.ndarray,
    classes: np.ndarray,
    random: np.random.Generator,
    *,
    is_ordered: np.ndarray | bool = False,
    weights: np.ndarray | int = 1,
    passes: int = 2,
    default: int | None = None,
) -> Induced:
    """`values` has a line of whole numbers below 65,536 for each row. `weights` says how often each row occurs.

    The `default` class gets no rules. Unless it is given, it is the commonest.
    """
    values, classes, weights = _merged(values, classes, weights)
    sizes = values.max(axis=1).astype(np.int64) + 1
    table = Table(values, sizes, np.broadcast_to(is_ordered, len(sizes)))
    totals = np.bincount(classes, weights)
    default = int(totals.argmax()) if default is None else default
    others = sorted(set(np.flatnonzero(totals).tolist()) - {default}, key=lambda code: (totals[code], -code))
    induced, rows = Induced([], [], default), np.arange(len(classes))
    for code in others:
        theory = Theory(Examples(table, rows, classes[rows] == code, weights[rows]))
        _cover(theory, random)
        for _ in range(passes):
            _optimise(theory, random)
            _cover(theory, random)
        induced.rules.extend(theory.rules)
        induced.classes.extend([code] * len(theory.rules))
        rows = theory.uncovered().rows
    return induced


def _merged(values: np.ndarray, classes: np.ndarray, weights: np.ndarray | int) -> tuple[np.ndarray, ...]:
    """Each distinct row once, so that repeats cost nothing."""
    frame = pl.from_numpy(values, orient="row").cast(pl.UInt16).with_columns(code=classes)
    weighted = frame.with_columns(weight=np.broadcast_to(weights, len(classes)).astype(np.int64))
    merged = weighted.group_by(frame.columns, maintain_order=True).sum()
    lines = np.array(merged.drop("code", "weight").to_numpy().T, order="C")
    return lines, merged["code"].to_numpy(), merged["weight"].to_numpy()


def _cover(theory: Theory, random: np.random.Generator) -> None:
    """IREP*: add rules for the positives that are left, and then remove those that do not pay for themselves."""
    shortest = theory.bits
    while theory.bits <= shortest + _SURPLUS_BITS and (left := theory.uncovered()).is_positive.any():
        growing, pruning = left.split(random)
        rule = pruned(grown(growing), pruning)
        caught, wrong = left.only(left.covered_by(rule)).totals()
        if caught <= wrong:
            break
        theory.insert(len(theory.rules), rule)
        shortest = min(shortest, theory.bits)
    theory.compress()


def _optimise(theory: Theory, random: np.random.Generator) -> None:
    """Each rule competes with a replacement grown from nothing and a revision grown from itself."""
    for place, rule in enumerate(theory.rules.copy()):
        theory.remove(place)
        growing, pruning = theory.uncovered().split(random)
        rivals = dict.fromkeys([rule, *(pruned_for_accuracy(grown(growing, start), pruning) for start in ((), rule))])
        theory.insert(place, min(rivals, key=lambda rival: theory.bits_with(place, rival)) if len(rivals) > 1 else rule)
    theory.compress()
