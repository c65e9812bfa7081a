"""Frequent itemsets (Agrawal and Srikant 1994). An item is a category's value, or a range of a number."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.table import Boxes, Table
from redshank.learn.scorers.rules import Term

_QUARTILES = (0.25, 0.5, 0.75)
_MOST_ITEMS, _MOST_CELLS = 256, 200_000  # the second bounds itemsets times fields
_IMPLIED = 0.98  # an item that keeps more than this share of an itemset's rows adds nothing to it


class Item(NamedTuple):
    field: int
    low: int
    high: int

    def term(self, table: Table) -> Term:
        return table.fields[self.field].term(self.low, self.high)

    def holds(self, table: Table) -> np.ndarray:
        return np.asarray((table.levels[self.field] >= self.low) & (table.levels[self.field] < self.high))


def frequent_items(table: Table, least: int, common: bool = False) -> list[Item]:
    """Categories first. An item that nearly every row has is left out, unless `common` ones are wanted."""
    items, most = [], len(table.codes) * (1 if common else _IMPLIED)
    for index, field in sorted(enumerate(table.fields), key=lambda each: each[1].kind != "category"):
        below = np.cumsum([0, *np.bincount(table.levels[index], minlength=field.size)])
        edges = range(field.size + 1) if field.kind == "category" else _edges(below)
        ranges = (pair for pair in pairwise(edges) if least <= below[pair[1]] - below[pair[0]] <= most)
        items += [Item(index, *pair) for pair in ranges if pair != (0, field.size)]
    return items[:_MOST_ITEMS]


def _edges(below: np.ndarray) -> list[int]:
    """At the quartiles. A level that holds a quarter of the rows stands alone."""
    marks = np.searchsorted(below, np.multiply(_QUARTILES, below[-1]))
    common = np.flatnonzero(np.diff(below) >= below[-1] / 4)
    inner, size = {*marks.tolist(), *common.tolist(), *(common + 1).tolist()}, len(below) - 1
    # An outermost level that is empty joins its neighbour, so that the range is open.
    return sorted({0, size} | inner - {edge for edge, end in ((1, 0), (size - 1, size)) if below[edge] == below[end]})


def frequent_itemsets(table: Table, least: int, longest: int, common: bool = False) -> list[tuple[Item, ...]]:
    """Shortest first, from the empty set. A set is counted only if all of its subsets are frequent."""
    items, coverage, most = frequent_items(table, least, common), Coverage(table), _MOST_CELLS // len(table.fields)
    supports: dict[tuple[Item, ...], int] = {(): len(table.codes)}
    for length in range(1, longest + 1):
        longer = (
            (*each, item) for each in supports if len(each) == length - 1 for item in items if (item,) > each[-1:]
        )
        candidates = [each for each in longer if all(part in supports for part in combinations(each, length - 1))]
        counts = supports_of(candidates, coverage).sum(axis=1)
        for index in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]:
            narrowest = min(supports[part] for part in combinations(candidates[index], length - 1))
            if (common or counts[index] <= _IMPLIED * narrowest) and len(supports) <= most:
                supports[candidates[index]] = int(counts[index])
    return list(supports)


def supports_of(itemsets: list[tuple[Item, ...]], coverage: Coverage) -> np.ndarray:
    """By itemset and class."""
    sizes, size = coverage.table.sizes, max(_MOST_CELLS // len(coverage.table.fields), 1)
    parts = (itemsets[first : first + size] for first in range(0, max(len(itemsets), 1), size))
    return np.concatenate([coverage(_boxes(part, sizes)) for part in parts])


def _boxes(itemsets: list[tuple[Item, ...]], sizes: np.ndarray) -> Boxes:
    low, high = np.zeros((len(itemsets), len(sizes)), np.int64), np.tile(sizes, (len(itemsets), 1))
    cells = np.array([(index, *item) for index, each in enumerate(itemsets) for item in each], np.int64)
    boxes, fields, lows, highs = cells.reshape(-1, 4).T
    np.maximum.at(low, (boxes, fields), lows)
    np.minimum.at(high, (boxes, fields), highs)
    return Boxes(low, high)
