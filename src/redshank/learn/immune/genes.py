"""A gene is a range of levels in one field. A genome holds the low bounds of all fields, and then the high ones."""

import numpy as np

from redshank.learn.rules.table import Boxes, Table

_MOST_GENES = 5  # of a new detector
_DROPPED, _ADDED = 0.2, 0.3  # of the mutations; the rest move a bound
_STEP = 0.15  # of a field's levels


def as_boxes(genomes: np.ndarray) -> Boxes:
    return Boxes(genomes[..., 0, :], genomes[..., 1, :])


class GeneLibrary:
    """The genes of memory detectors. One that has served in many is drawn the more often."""

    def __init__(self) -> None:
        self.genes = np.empty((0, 3), np.int64)  # field, low and high

    def add(self, detector: Boxes, table: Table) -> None:
        fields = np.flatnonzero(table.tested(detector))
        self.genes = np.vstack([self.genes, np.column_stack([fields, detector.low[fields], detector.high[fields]])])

    def express(self, table: Table, count: int, random: np.random.Generator) -> np.ndarray:
        """New detectors, each of a few genes: from the library, or else cut to fit one attack."""
        genomes = np.tile([np.zeros_like(table.sizes), table.sizes], (count, 1, 1))
        owners = np.repeat(np.arange(count), random.integers(1, _MOST_GENES + 1, count))
        genes = _fitting(table, _antigens(table, count, random)[owners], random)
        if len(self.genes):
            is_inherited = random.random(len(genes)) < random.random(count)[owners]
            genes[is_inherited] = random.choice(self.genes, np.count_nonzero(is_inherited))
        genomes[owners, :, genes[:, 0]] = genes[:, 1:]
        return genomes


def hypermutated(genomes: np.ndarray, mutations: np.ndarray, table: Table, random: np.random.Generator) -> np.ndarray:
    """Copies, each with so many mutations: a gene is dropped, one is added, or a bound moves."""
    genomes, sizes = genomes.copy(), table.sizes
    for done in range(mutations.max(initial=0)):
        owners = np.flatnonzero(mutations > done)
        fields = (table.tested(as_boxes(genomes[owners])) + random.random((len(owners), len(sizes)))).argmax(axis=1)
        genes = np.column_stack([fields, genomes[owners, :, fields]])
        steps = np.ceil(random.exponential(_STEP * sizes[fields] * random.random(len(owners))))
        sides, draws = random.integers(1, 3, len(owners)), random.random(len(owners))
        genes[np.arange(len(owners)), sides] += steps.astype(np.int64) * random.choice([-1, 1], len(owners))
        genes[draws < _DROPPED, 1:] = 0, sizes.max()
        is_added = draws > 1 - _ADDED
        genes[is_added] = _fitting(table, _antigens(table, int(is_added.sum()), random), random)
        genomes[owners, :, genes[:, 0]] = genes[:, 1:].clip(0, sizes[genes[:, :1]])
    return genomes


def _antigens(table: Table, count: int, random: np.random.Generator) -> np.ndarray:
    return random.choice(np.flatnonzero(table.codes), count)


def _fitting(table: Table, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each row a gene that it meets: from some way below its level upwards, or the reverse."""
    fields = random.integers(len(table.fields), size=len(rows))
    levels, sizes = table.levels[fields, rows].astype(np.int64), table.sizes[fields]
    slack = random.exponential(_STEP * sizes).astype(np.int64)
    is_upwards = random.random(len(rows)) < 0.5
    low, high = np.where(is_upwards, levels - slack, 0), np.where(is_upwards, sizes, levels + 1 + slack)
    return np.column_stack([fields, low.clip(0), np.minimum(high, sizes)])
