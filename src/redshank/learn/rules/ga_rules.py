"""Rules with wildcards, found by a genetic algorithm: Sinclair, Pierce and Matzner (1999), and Li's extension."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from redshank.learn.contract import Training
from redshank.learn.encoding import Digits, Encoder
from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.covering import Merit, cover, hits, simplified
from redshank.learn.rules.evolution import Generations, Population, PopulationSize, evolve, fittest, tournament
from redshank.learn.rules.learner import RuleCount, RuleLearner
from redshank.learn.rules.table import Boxes, Table
from redshank.learn.scorers.rules import Conjunction
from redshank.learn.scorers.scorer import Scorer
from redshank.learn.settings import Positive
from redshank.schema.dataset import ADDRESSES, ENDS

_FIRST_GENES = 3  # that are no wildcards, on average
_NEARLY_ALL = 0.95
_GENE_PRICE, _RULE_PRICE = 0.5, 2.0  # in attack rows caught


@dataclass(kw_only=True, repr=False, eq=False)
class GaRules(RuleLearner):
    """A rule gains 1 for each attack that it matches, and loses `penalty` for each benign row, or more if few.

    A gene is a wildcard, or else a hexadecimal digit of an address, a decimal digit of a port, a category's value or
    a range of a number. Two addresses, two ports and a protocol make Sinclair's 29 genes.
    """

    population: PopulationSize = 200
    generations: Generations = 200
    penalty: Positive = 8.0
    niching: bool = True  # a child competes only with the member most like it, so rules for lesser attacks live on
    runs: Annotated[int, Field(ge=1, le=100)] = 5  # each starts afresh, on the rows that earlier rules left
    endpoints: bool = True  # use addresses and ports, where the input has them
    max_rules: RuleCount = 29

    def _encoder(self, frame: pl.DataFrame, benign: pl.DataFrame) -> Encoder:
        has_addresses = self.endpoints and any(name in frame.schema for name in ADDRESSES)
        names = [name for name in ENDS if has_addresses and name in frame.schema]
        digits = tuple(Digits(name, name in ADDRESSES) for name in names)
        self._steps = replace(super()._encoder(frame.drop(names), benign.drop(names)), digits=digits)
        return self._steps

    def fit_scorer(self, training: Training) -> Scorer:
        if self._steps.digits:
            training.notes.append("rules may name addresses and ports, which tie them to this network; see `endpoints`")
        return super().fit_scorer(training)

    def find_rules(self, table: Table, random: np.random.Generator) -> list[Conjunction]:
        pools: list[Boxes] = []
        penalty = self.penalty * max(1, table.class_sizes[1:].sum() / table.class_sizes[0])

        def merit(counts: np.ndarray) -> np.ndarray:
            return np.asarray(hits(counts) - penalty * counts[:, 0])

        def find(coverage: Coverage) -> Boxes | None:
            while not pools or (worth := merit(coverage(pools[-1]))).max() <= _RULE_PRICE:
                if len(pools) == self.runs:
                    return None
                pools.append(_boxes(self._evolved(coverage, merit, random).genomes))
            box = simplified(pools[-1].at(int(worth.argmax())), coverage, merit, _GENE_PRICE)
            return _anchored(box, coverage.table)

        return cover(table, find, self.max_rules, rank=False)

    def _evolved(self, coverage: Coverage, merit: Merit, random: np.random.Generator) -> Population:
        table = coverage.table
        genes = _Genes(table, random)

        def fitness(genomes: np.ndarray) -> np.ndarray:
            counts = coverage(_boxes(genomes))
            worth = merit(counts) - _GENE_PRICE * genes.are_set(genomes).sum(axis=1)
            return np.where(counts[:, 1:].any(axis=1), worth, -np.inf)

        def vary(population: Population) -> np.ndarray:
            mothers = population.genomes if self.niching else tournament(population, random)
            return genes.mutated(genes.crossed(mothers))

        survive = partial(_crowding, genes) if self.niching else fittest
        return evolve(genes.first(self.population), fitness, vary, survive, self.generations)


class _Genes:
    """Genomes are arrays by member, field and end of the range."""

    def __init__(self, table: Table, random: np.random.Generator) -> None:
        self._table, self._random, self._sizes = table, random, table.sizes
        self._attacks = np.flatnonzero(table.codes)
        self._wildcards = np.column_stack([np.zeros_like(self._sizes), self._sizes])
        self._is_range = np.array([field.kind == "number" for field in table.fields])
        self._may_be_missing = np.array([field.kind == "digit" and field.codes[0] < 0 for field in table.fields])

    def are_set(self, genomes: np.ndarray) -> np.ndarray:
        return np.asarray(genomes[..., 1] - genomes[..., 0] < self._sizes)

    def traits(self, genomes: np.ndarray) -> np.ndarray:
        """Vectors that lie close for genomes that are alike. Whole numbers, so that their products are exact."""
        ends = (8 * genomes // self._sizes[:, None]).reshape(len(genomes), -1)
        return np.hstack([8 * self.are_set(genomes), ends]).astype(np.float64)

    def first(self, count: int) -> np.ndarray:
        """Each matches one attack row, as wholly random rules would match nothing."""
        fields = np.tile(np.arange(len(self._sizes)), (count, 1))
        is_set = self._random.random(fields.shape) < min(_FIRST_GENES / len(self._sizes), 0.5)
        genes = self._about(self._random.choice(self._attacks, (count, 1)), fields)
        return np.where(is_set[..., None], genes, self._wildcards)

    def crossed(self, mothers: np.ndarray) -> np.ndarray:
        """Half of them take the genes between two points from another."""
        start, stop = np.sort(self._random.integers(len(self._sizes) + 1, size=(2, len(mothers), 1)), axis=0)
        places = np.arange(len(self._sizes))
        is_fathers = (places >= start) & (places < stop) & (self._random.random(start.shape) < 0.5)
        return np.where(is_fathers[..., None], self._random.permutation(mothers), mothers)

    def mutated(self, genomes: np.ndarray) -> np.ndarray:
        """One gene changes in each: one that is set is cleared or drawn afresh, or any is drawn afresh."""
        members, choice = np.arange(len(genomes)), self._random.integers(4, size=len(genomes))
        is_preferred = self.are_set(genomes) & (choice < 2)[:, None]
        fields = (self._random.random(is_preferred.shape) + is_preferred).argmax(axis=1)
        drawn = self._about(self._random.choice(self._attacks, len(genomes)), fields)
        genomes[members, fields] = np.where((choice == 0)[:, None], self._wildcards[fields], drawn)
        return genomes

    def _about(self, rows: np.ndarray, fields: np.ndarray) -> np.ndarray:
        """Genes that these rows match. Half the ends of ranges are open, and a missing digit is a wildcard."""
        levels, sizes = self._table.levels[fields, rows].astype(np.int64), self._sizes[fields]
        reach = np.minimum(2 * self._random.random((2, *fields.shape)), 1) ** 2 * self._is_range[fields]
        reach = np.where(self._may_be_missing[fields] & (levels == 0), 1, reach)
        ends = levels - reach[0] * levels, levels + 1 + reach[1] * (sizes - levels - 1)
        return np.stack(ends, axis=-1).round().astype(np.int64)


def _crowding(genes: _Genes, parents: Population, children: Population) -> Population:
    """Each child takes the place of the member that is most like it, if it is the fitter."""
    old, new = (genes.traits(each.genomes) for each in (parents, children))
    rivals = ((old * old).sum(axis=1) - 2 * new @ old.T).argmin(axis=1)
    order = np.argsort(-children.fitness, kind="stable")
    contested, first = np.unique(rivals[order], return_index=True)
    wins = children.fitness[order[first]] > parents.fitness[contested]
    chosen = np.arange(len(rivals))
    chosen[contested[wins]] = len(rivals) + order[first][wins]
    return parents.joined(children).only(chosen)


def _anchored(box: Boxes, table: Table) -> Boxes:
    """An address or port that a rule tests also gets the leading digits that nearly all of its attacks share.

    One digit may tell them apart in training, but `??6???` says less than `6667`, and matches far more elsewhere.
    """
    low, high, attacks = box.low.copy(), box.high.copy(), table.levels[:, table.inside(box) & (table.codes > 0)]
    unsettled = {table.fields[place].column for place in np.flatnonzero(table.tested(box))}
    for place, field in enumerate(table.fields):
        counts = np.bincount(attacks[place])
        if field.kind == "digit" and field.column in unsettled and counts.max() >= _NEARLY_ALL * counts.sum():
            low[place], high[place] = counts.argmax(), counts.argmax() + 1
            attacks = attacks[:, attacks[place] == low[place]]
        else:
            unsettled.discard(field.column)
    return Boxes(low, high)


def _boxes(genomes: np.ndarray) -> Boxes:
    return Boxes(genomes[..., 0], genomes[..., 1])
