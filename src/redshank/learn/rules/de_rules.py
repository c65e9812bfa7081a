"""Rules found by differential evolution, after Sailaja, Kiran Kumar and Sita Rama Murty (2011)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.covering import Merit, cover, hits, simplified
from redshank.learn.rules.differential import Variant, trials
from redshank.learn.rules.evolution import Generations, PopulationSize, evolve, fittest, greedy
from redshank.learn.rules.learner import RuleCount, RuleLearner
from redshank.learn.rules.table import Boxes, Table
from redshank.learn.scorers.rules import Conjunction
from redshank.learn.settings import Share

_FIRST_BOUNDS = 4  # that a member of the first population tests, on average
_COLUMNS_PER_DRAW = 50  # a wide table needs several first populations before each column has been tried
_BOUND_PRICE, _RULE_PRICE = 0.5, 2.0  # in attack rows caught


@dataclass(kw_only=True, repr=False, eq=False)
class DeRules(RuleLearner):
    """Evolves one rule after another. Each is the one that most raises sensitivity x specificity of the whole list.

    A genome holds two genes for each column: how far its interval is drawn in from below and from above, as a share
    of the column's levels. A negative gene leaves that side open.
    """

    variant: Variant = "rand/1/bin"
    population: PopulationSize = 100
    generations: Generations = 200
    scale: Annotated[float, Field(gt=0, le=2)] = 0.5
    crossover: Share = 0.3
    caution: Annotated[float, Field(ge=1, le=100)] = 8.0  # the power of specificity, as no later rule undoes an alarm
    max_rules: RuleCount = 19  # and the default rule

    def find_rules(self, table: Table, random: np.random.Generator) -> list[Conjunction]:
        totals, caught = table.class_sizes, 1 / np.count_nonzero(table.codes)

        def find(coverage: Coverage) -> Boxes | None:
            merit = list_fitness(totals, totals - coverage.table.class_sizes, self.caution)
            box = simplified(self.best_box(coverage, merit, random), coverage, merit, _BOUND_PRICE * caught)
            return box if merit(coverage(box.at(None)))[0] > _RULE_PRICE * caught else None

        return cover(table, find, self.max_rules)

    def best_box(self, coverage: Coverage, merit: Merit, random: np.random.Generator) -> Boxes:
        sizes = coverage.table.sizes
        vary = trials(self.variant, self.scale, self.crossover, random)
        drawn = partial(first_genomes, coverage.table, self.population, random)

        def fitness(genomes: np.ndarray) -> np.ndarray:
            return merit(coverage(boxes_of(genomes, sizes)))

        first = evolve(drawn(), fitness, lambda _: drawn(), fittest, len(sizes) // _COLUMNS_PER_DRAW)
        last = evolve(first.genomes, fitness, lambda parents: np.clip(vary(parents), -1, 1), greedy, self.generations)
        return boxes_of(last.best, sizes)


def list_fitness(totals: np.ndarray, covered: np.ndarray, caution: float) -> Merit:
    """What a rule adds to sensitivity x specificity, after those that have `covered` some of each class.

    A rule that covers mostly benign rows would raise no alarm, so it is worth less than none. Where attacks are rare,
    the power of specificity grows until a false alarm costs about as much as a miss.
    """
    attacks, caught, passed = totals[1:].sum(), covered[1:].sum(), totals[0] - covered[0]
    power = max(caution, totals[0] // attacks)
    before = caught / attacks * (passed / totals[0]) ** power

    def merit(counts: np.ndarray) -> np.ndarray:
        right, wrong = hits(counts), counts[:, 0]
        gain = (caught + right) / attacks * ((passed - wrong) / totals[0]) ** power - before
        gain = np.where(right > wrong, gain, np.minimum(gain, right / (right + wrong + 1) - 0.5))
        return np.where(counts[:, 1:].any(axis=1), gain, -1)  # else covering nothing is a trap

    return merit


def boxes_of(genomes: np.ndarray, sizes: np.ndarray) -> Boxes:
    below, above = np.maximum(genomes[..., ::2], 0), np.maximum(genomes[..., 1::2], 0)
    return Boxes((below * sizes).astype(np.int64), sizes - (above * sizes).astype(np.int64))


def first_genomes(table: Table, count: int, random: np.random.Generator) -> np.ndarray:
    """Each has a few bounds about one attack row. Wholly random boxes in many dimensions would all be empty."""
    middles = (table.levels[:, random.choice(np.flatnonzero(table.codes), count)].T + 0.5) / table.sizes
    room = np.stack([middles, 1 - middles], axis=2).reshape(count, -1)
    is_bound = random.random(room.shape) < min(_FIRST_BOUNDS / room.sum(axis=1).mean(), 0.5)
    return np.where(is_bound, room * random.random(room.shape) ** 0.25, -random.random(room.shape)).astype(np.float32)
