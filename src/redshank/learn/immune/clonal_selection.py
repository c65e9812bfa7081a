"""Kim and Bentley's immune model: gene library evolution, negative selection and clonal selection."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from redshank.learn.immune.genes import GeneLibrary, as_boxes, hypermutated
from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.covering import cover, hits, simplified
from redshank.learn.rules.evolution import Generations, Population, PopulationSize, evolve, fittest
from redshank.learn.rules.learner import RuleCount, RuleLearner
from redshank.learn.rules.table import Boxes, Table
from redshank.learn.scorers.rules import Conjunction

_NEWCOMER_SHARE = 0.3
_SELF_COST = 2.0  # of a benign row that a surviving detector still matches, in attacks
_GENE_COST = 0.5
_LEAST_AFFINITY = 2.0


@dataclass(kw_only=True, repr=False, eq=False)
class ClonalSelection(RuleLearner):
    """A detector is a rule. Each immune response, to the attacks not yet caught, leaves one memory detector."""

    population: PopulationSize = 100
    generations: Generations = 60  # of one response
    max_rules: RuleCount = 40
    tolerance: Annotated[float, Field(ge=0, le=1)] = 0.01  # a detector that matches a greater share of self dies

    def find_rules(self, table: Table, random: np.random.Generator) -> list[Conjunction]:
        library = GeneLibrary()
        return cover(table, lambda coverage: self._respond(coverage, library, random), self.max_rules)

    def _respond(self, coverage: Coverage, library: GeneLibrary, random: np.random.Generator) -> Boxes | None:
        table = coverage.table
        most_self = self.tolerance * table.class_sizes[0]

        def merit(counts: np.ndarray) -> np.ndarray:
            return np.where(counts[:, 0] > most_self, -np.inf, hits(counts) - _SELF_COST * counts[:, 0])

        def affinity(genomes: np.ndarray) -> np.ndarray:
            boxes = as_boxes(genomes)
            return np.asarray(merit(coverage(boxes)) - _GENE_COST * table.tested(boxes).sum(axis=1))

        def vary(detectors: Population) -> np.ndarray:
            newcomers = library.express(table, max(int(_NEWCOMER_SHARE * self.population), 1), random)
            return np.concatenate([clones(detectors, table, self.population - len(newcomers), random), newcomers])

        detectors = evolve(library.express(table, self.population, random), affinity, vary, fittest, self.generations)
        if detectors.fitness.max() < _LEAST_AFFINITY:
            return None
        memory = simplified(as_boxes(detectors.best), coverage, merit, _GENE_COST)
        library.add(memory, table)
        return memory


def clones(detectors: Population, table: Table, count: int, random: np.random.Generator) -> np.ndarray:
    """The better a detector ranks, the more clones it has, and the less they mutate. The dead have none."""
    order = np.argsort(-detectors.fitness, kind="stable")[: max(np.count_nonzero(np.isfinite(detectors.fitness)), 1)]
    shares = 1 / np.arange(1, len(order) + 1)
    ranks = random.choice(len(order), count, p=shares / shares.sum())
    return hypermutated(detectors.genomes[order[ranks]], 1 + 3 * ranks // len(order), table, random)
