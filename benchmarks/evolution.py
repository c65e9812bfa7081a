"""Print the seconds that differential evolution takes to find one rule: DE/rand/1/bin, 100 members, 200 generations.

python benchmarks/evolution.py (redshank | scipy | scipy-vectorised) [LABELLED TABLE]

All start from the same population, on one core. SciPy gets the same fitness in plain NumPy, which tests only the
columns that a rule narrows. Redshank's time includes building its bit sets. The fitness reached goes to standard error.
"""

import sys
import time
from functools import partial

import numpy as np
import polars as pl
from scipy.optimize import differential_evolution

from redshank.learn.encoding import Encoder
from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.cuts import stepped
from redshank.learn.rules.de_rules import DeRules, boxes_of, first_genomes, list_fitness
from redshank.learn.rules.table import Boxes, Table
from redshank.sources.tables import read_dataset

_ROWS, _COLUMNS = 25_192, 41  # as in the 20% file of NSL-KDD
_SETTINGS = DeRules()


def _table(path: str | None) -> Table:
    if path:
        dataset = read_dataset([path])
        frame, is_attack = dataset.features, np.asarray(dataset.labels != dataset.normal)
    else:
        cells = np.random.default_rng(1).lognormal(size=(_ROWS, _COLUMNS))
        frame, is_attack = pl.from_numpy(cells), (cells[:, :3] > 0.5).all(axis=1) | (cells[:, 3] > 5)
    benign = frame.filter(~is_attack)
    encoder = stepped(Encoder.fit(frame, benign), frame, benign)
    return Table.of(encoder, encoder(frame), is_attack.astype(np.int64), 2).ranked(is_attack)


def _plain_fitness(table: Table, sizes: np.ndarray, is_attack: np.ndarray, box: Boxes) -> float:
    inside = np.ones(len(is_attack), bool)
    for field in np.flatnonzero((box.low > 0) | (box.high < sizes)):
        inside &= (table.levels[field] >= int(box.low[field])) & (table.levels[field] < int(box.high[field]))
    attacks, caught = np.count_nonzero(is_attack), np.count_nonzero(inside & is_attack)
    wrong, benign = np.count_nonzero(inside) - caught, len(inside) - attacks
    if caught <= wrong:
        return float(caught / (caught + wrong + 1) - 0.5) if caught else -1.0
    return float(caught / attacks * (1 - wrong / benign) ** max(_SETTINGS.caution, benign // attacks))


def _with_redshank(table: Table) -> Boxes:
    merit = list_fitness(table.class_sizes, np.zeros(2), _SETTINGS.caution)
    return _SETTINGS.best_box(Coverage(table), merit, np.random.default_rng(0))


def _with_scipy(table: Table, vectorised: bool) -> Boxes:
    sizes = table.sizes
    fitness = partial(_plain_fitness, table, sizes, table.codes > 0)

    def costs(genomes: np.ndarray) -> np.ndarray:
        boxes = boxes_of(genomes.T, sizes)
        return -np.array([fitness(boxes.at(member)) for member in range(genomes.shape[1])])

    found = differential_evolution(
        costs if vectorised else lambda genome: -fitness(boxes_of(genome, sizes)),
        [(-1, 1)] * (2 * len(sizes)),
        strategy="rand1bin",
        maxiter=_SETTINGS.generations,
        mutation=_SETTINGS.scale,
        recombination=_SETTINGS.crossover,
        init=first_genomes(table, _SETTINGS.population, np.random.default_rng(0)),
        tol=0,
        polish=False,
        updating="deferred",
        vectorized=vectorised,
        rng=0,
    )
    return boxes_of(found.x, sizes)


def main(tool: str, path: str | None = None) -> None:
    table = _table(path)
    search = _with_redshank if tool == "redshank" else partial(_with_scipy, vectorised=tool == "scipy-vectorised")
    _with_redshank(table)  # loads the kernels
    began = time.process_time()
    box = search(table)
    print(time.process_time() - began)
    print(f"fitness {_plain_fitness(table, table.sizes, table.codes > 0, box):.4f}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
