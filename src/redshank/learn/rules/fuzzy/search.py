"""Evolves the expression tree that earns most, where each row pays or costs its stake if the tree matches it."""

import numpy as np

from redshank.learn.encoding import Encoder
from redshank.learn.rules.evolution import Population, evolve, greedy, tournament
from redshank.learn.scorers.fuzzy.rules import truths_of
from redshank.learn.scorers.fuzzy.sets import HOT
from redshank.learn.scorers.fuzzy.trees.kernels import AND, FULL_CREDIT, LEAVES, OR, SETS, TRUE, UNUSED, earnings
from redshank.learn.scorers.scorer import Matrix

TERMS, JOINS = 0, 1  # the two lines of a genome
_TILE = 2048
_JOIN_ODDS = {UNUSED: 0.2, AND: 0.6, OR: 0.2}
_CROSSING, _HOISTING = 0.3, 0.1
_MOST_LISTED = 4


class Search:
    """Holds the truth of every plain term on every row. Here a genome's terms count among those, not among all."""

    def __init__(self, rows: Matrix, encoder: Encoder, random: np.random.Generator) -> None:
        self._random, self._plain = random, _plain_terms(encoder)
        self._table = np.empty((-(-len(rows) // _TILE), len(self._plain), min(len(rows), _TILE)), np.uint8)
        terms, joins = _lone(self._plain).swapaxes(0, 1)
        for tile, first in zip(self._table, range(0, len(rows), _TILE), strict=True):
            found = truths_of(terms, joins, rows[first : first + _TILE])
            tile[:, : found.shape[1]] = np.rint(TRUE * found)

    def best(self, stakes: np.ndarray, price: float, size: int, generations: int) -> tuple[np.ndarray, float]:
        """A genome, and its earnings less the `price` of each of its terms."""
        tiled, odds = self._tiled(stakes), self._odds(stakes)

        def fitness(genomes: np.ndarray) -> np.ndarray:
            earned, sizes = self._earnings(genomes, tiled)
            return np.asarray(earned - price * sizes)

        last = evolve(self._drawn(size, odds), fitness, lambda parents: self._bred(parents, odds), greedy, generations)
        genome = last.best.copy()
        genome[TERMS] = self._plain[genome[TERMS] // 2] + genome[TERMS] % 2
        return genome, float(last.fitness.max())

    def _tiled(self, stakes: np.ndarray) -> np.ndarray:
        """The last tile is filled up with rows that have nothing at stake."""
        tiles, _, length = self._table.shape
        return np.pad(stakes.astype(np.int8), (0, tiles * length - len(stakes))).reshape(tiles, length)

    def _earnings(self, genomes: np.ndarray, stakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms, joins = np.ascontiguousarray(genomes.swapaxes(0, 1), np.int32)
        earned, sizes = np.zeros((2, len(genomes)), np.int64)
        earnings(self._table, stakes, terms, joins, np.empty((LEAVES, stakes.shape[1]), np.uint8), earned, sizes)
        return earned / FULL_CREDIT, sizes

    def _odds(self, stakes: np.ndarray) -> np.ndarray:
        """A term is drawn more often, the more it prefers the wanted rows to the unwanted. Any term can be drawn."""
        every = _lone(np.arange(2 * len(self._plain)))
        wanted, unwanted = (
            self._earnings(every, self._tiled(side))[0] / max(side.sum(), 1) for side in (stakes > 0, stakes < 0)
        )
        odds = np.sqrt(np.maximum(wanted - unwanted, 0)) + 0.01
        return np.asarray(odds / odds.sum())

    def _drawn(self, count: int, odds: np.ndarray) -> np.ndarray:
        genomes = self._genes((count, LEAVES), odds).swapaxes(0, 1)
        genomes[:, JOINS] *= self._random.random((count, LEAVES)) < 0.5
        return genomes

    def _genes(self, shape: tuple[int, ...], odds: np.ndarray) -> np.ndarray:
        joins = self._random.choice(list(_JOIN_ODDS), shape, p=list(_JOIN_ODDS.values()))
        return np.stack([self._random.choice(len(odds), shape, p=odds), joins])

    def _bred(self, parents: Population, odds: np.ndarray) -> np.ndarray:
        """Some take a branch from a mate. Then each gets a new leaf, or has one moved to replace another."""
        children, random = parents.genomes.copy(), self._random
        members, leaves = np.arange(len(children)), np.arange(LEAVES)
        cut, target, source = random.integers(LEAVES, size=(3, len(children)))
        crosses, hoists = random.random((2, len(children))) < [[_CROSSING], [_HOISTING]]
        is_in_branch = (leaves >= cut[:, None]) & (leaves < (cut + (cut & -cut))[:, None]) | (leaves == cut[:, None])
        np.copyto(children, tournament(parents, random), where=(is_in_branch & crosses[:, None])[:, None])
        mutants, movers = members[~hoists & ~crosses], members[hoists]
        children[mutants, :, target[mutants]] = self._genes(mutants.shape, odds).T
        children[movers, TERMS, target[movers]] = children[movers, TERMS, source[movers]]
        children[movers, JOINS, source[movers]] = UNUSED
        return np.asarray(children)


def _plain_terms(encoder: Encoder) -> np.ndarray:
    """Every set of a number and value of a category, and "none of these values" where that is short to say."""
    sets, first = list(range(SETS * len(encoder.numbers))), len(encoder.numbers)
    for count in (len(category.values) for category in encoder.categories):
        sets += [SETS * place + HOT for place in range(first, first + count + (count <= _MOST_LISTED))]
        first += count + 1
    return np.asarray(2 * np.array(sets))


def _lone(terms: np.ndarray) -> np.ndarray:
    """Genomes of one term each."""
    genomes = np.full((len(terms), 2, LEAVES), UNUSED)
    genomes[:, TERMS, 0] = terms
    return genomes
