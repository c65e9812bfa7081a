"""Differential evolution's way to vary a population (Storn and Price 1997), in its DE/x/y/z variants."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from redshank.learn.rules.evolution import Population

# fmt: off
Variant: TypeAlias = Literal[
    "rand/1/bin", "rand/1/exp", "rand/2/bin", "rand/2/exp", "best/1/bin", "best/1/exp", "best/2/bin", "best/2/exp",
    "current-to-best/1/bin", "current-to-best/1/exp", "current-to-best/2/bin", "current-to-best/2/exp",
]
# fmt: on


def trials(
    variant: Variant, scale: float, crossover: float, random: np.random.Generator
) -> Callable[[Population], np.ndarray]:
    """The mutant is a base vector plus `scale` times each difference. The trial crosses it with the parent."""
    base, differences, scheme = variant.split("/")
    crossed = _binomial if scheme == "bin" else _exponential

    def vary(population: Population) -> np.ndarray:
        parents = population.genomes
        others = parents[_others(len(parents), 1 + 2 * int(differences), random)]
        if base == "rand":
            mutants = others[0]
        else:
            mutants = population.best if base == "best" else parents + scale * (population.best - parents)
        for first, second in zip(others[1::2], others[2::2], strict=True):
            mutants = mutants + scale * (first - second)
        return np.where(crossed(len(parents), parents.shape[1], crossover, random), mutants, parents)

    return vary


def _others(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """For each member, `count` others that are all different: those at some fixed distances round a shuffled ring."""
    ring = random.permutation(size)
    return ring[(np.argsort(ring) + 1 + random.permutation(size - 1)[:count, None]) % size]


def _binomial(size: int, genes: int, rate: float, random: np.random.Generator) -> np.ndarray:
    """Each gene by chance, and one for certain."""
    taken = random.random((size, genes), np.float32) < rate
    taken[np.arange(size), random.integers(genes, size=size)] = True
    return taken


def _exponential(size: int, genes: int, rate: float, random: np.random.Generator) -> np.ndarray:
    """A run of genes from a random one, which goes on by chance and wraps round."""
    return (np.arange(genes) - random.integers(genes, size=(size, 1))) % genes < random.geometric(1 - rate, (size, 1))
