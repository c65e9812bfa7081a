"""Sequential covering: find a rule, remove the rows that it covers, and repeat."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.table import Boxes, Table
from redshank.learn.scorers.rules import Conjunction

Merit: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""From the rows that boxes cover, by box and class, to what each is worth. A rule must be worth more than zero."""

_CONFUSION = 0.25  # what a rule loses for an attack of another class, where one of its own gains 1


def cover(table: Table, find: Callable[[Coverage], Boxes | None], most: int, rank: bool = True) -> list[Conjunction]:
    """`find` gives one box for the rows that are left, or None where no rule is worth having.

    Without `rank`, the levels of categories keep their meaning from one call to the next.
    """
    rules: list[Conjunction] = []
    while len(rules) < most and table.codes.any():
        table = table.ranked(table.codes > 0) if rank else table
        if (box := find(Coverage(table))) is None or not (rule := table.conjunction(box)):
            break
        rules.append(rule)
        table = table.only(~table.inside(box))
    return rules


def hits(counts: np.ndarray) -> np.ndarray:
    """Each box's attacks of its commonest class, less a little for the others, which it would misname."""
    own = counts[:, 1:].max(axis=1)
    return np.asarray(np.maximum(own - _CONFUSION * (counts[:, 1:].sum(axis=1) - own), 0))


def simplified(box: Boxes, coverage: Coverage, merit: Merit, price: float) -> Boxes:
    """Drop one bound after another, the least needed first, while that costs at most `price`."""
    sizes = coverage.table.sizes
    bounds, free = np.concatenate(box), np.concatenate([np.zeros_like(sizes), sizes])
    is_one_value = (box.high == box.low + 1) & [field.kind != "number" for field in coverage.table.fields]
    while len(places := np.flatnonzero(bounds != free)):
        trials = np.tile(bounds, (len(places) + 1, 1))
        partners = (places + len(sizes) * is_one_value[places % len(sizes)]) % len(bounds)  # a value goes whole
        for dropped in (places, partners):
            trials[np.arange(len(places)), dropped] = free[dropped]
        worth = merit(coverage(Boxes(*np.hsplit(trials, 2))))
        if worth[:-1].max() < worth[-1] - price:
            break
        bounds = trials[worth[:-1].argmax()]
    return Boxes(*np.split(bounds, 2))
