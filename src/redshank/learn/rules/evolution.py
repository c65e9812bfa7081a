"""The one evolutionary loop. A method is its way to vary a population and its way to choose who survives."""

from collections.abc import Callable
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

PopulationSize: TypeAlias = Annotated[int, Field(ge=6, le=2048)]
Generations: TypeAlias = Annotated[int, Field(ge=1, le=100_000)]


class Population(NamedTuple):
    genomes: np.ndarray  # one along the first axis for each member; trees can go in an array of objects
    fitness: np.ndarray  # higher is better

    def only(self, chosen: np.ndarray) -> "Population":
        return Population(self.genomes[chosen], self.fitness[chosen])

    def joined(self, others: "Population") -> "Population":
        return Population(*map(np.concatenate, zip(self, others, strict=True)))

    @property
    def best(self) -> np.ndarray:
        return self.genomes[self.fitness.argmax()]  # type: ignore[no-any-return]


def evolve(
    genomes: np.ndarray,
    fitness: Callable[[np.ndarray], np.ndarray],
    vary: Callable[[Population], np.ndarray],
    survive: Callable[[Population, Population], Population],
    generations: int,
) -> Population:
    """`fitness` judges a whole population at once, and `survive` takes the parents and then the children."""
    population = Population(genomes, fitness(genomes))
    for _ in range(generations):
        children = vary(population)
        population = survive(population, Population(children, fitness(children)))
    return population


def greedy(parents: Population, children: Population) -> Population:
    """Each child replaces its own parent unless it is worse. Ties go to the child, which crosses plateaus."""
    size = len(parents.fitness)
    return parents.joined(children).only(np.arange(size) + size * (children.fitness >= parents.fitness))


def fittest(parents: Population, children: Population) -> Population:
    """The best of both, as many as there were parents."""
    everyone = children.joined(parents)
    return everyone.only(np.argsort(-everyone.fitness, kind="stable")[: len(parents.fitness)])


def tournament(population: Population, random: np.random.Generator) -> np.ndarray:
    """As many genomes as there are members, each the fitter of two drawn at random."""
    first, second = random.integers(len(population.fitness), size=(2, len(population.fitness)))
    winners: np.ndarray = np.where(population.fitness[first] >= population.fitness[second], first, second)
    return population.only(winners).genomes
