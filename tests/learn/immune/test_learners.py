from datetime import datetime, timedelta

import numpy as np
import polars as pl

from redshank.learn.immune.clonal_selection import clones
from redshank.learn.immune.genes import GeneLibrary, as_boxes
from redshank.learn.registry import make_detector
from redshank.learn.rules.evolution import Population
from redshank.learn.rules.table import Field, Table
from redshank.pipeline.rulebooks import rulebook_of
from tests.support.connections import connections


def table_of_noise(random):
    fields = tuple(Field(f"column {at}", "number", at, tuple(range(100))) for at in range(20))
    return Table(fields, random.integers(100, size=(20, 300), dtype=np.uint8), random.integers(2, size=300), 2)


def test_detectors_avoid_self_and_fill_a_hole_in_it():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 1000)
    ring = pl.DataFrame({"x": np.cos(angles), "y": np.sin(angles)})
    learner = make_detector("negative-selection", subspaces=20, clean=False)
    seen, fit_scorer = [], learner.fit_scorer
    learner.fit_scorer = lambda training: seen.append(training.rows) or fit_scorer(training)
    spheres = learner.fit(ring).model_.scorer
    assert spheres(seen[0]).max() < 1e-3
    assert len(set(spheres.radii)) > 20
    assert learner.predict(pl.DataFrame({"x": [0.0, 1e9], "y": [0.0, 0.0]})).tolist() == [-1, -1]


def test_better_detectors_have_more_clones_that_mutate_less_and_the_dead_have_none():
    random = np.random.default_rng(0)
    genomes = np.array([[[low] * 20, [low + 50] * 20] for low in range(1, 11)])
    fitness = np.array([*range(9, 0, -1), -np.inf])
    made = clones(Population(genomes, fitness), table_of_noise(random), 2000, random)
    parents = np.median(made[:, 0], axis=1).astype(int) - 1
    changes = (made != genomes[parents]).any(axis=1).sum(axis=1)
    assert np.sum(parents == 0) > 4 * np.sum(parents == 8) > 0 == np.sum(parents == 9)
    assert changes[parents == 0].mean() < changes[parents == 8].mean() - 1


def test_the_genes_of_a_memory_detector_turn_up_in_new_ones():
    random = np.random.default_rng(0)
    table, library = table_of_noise(random), GeneLibrary()

    def carriers():
        return (library.express(table, 200, random)[:, :, 3] == (40, 45)).all(axis=1).mean()

    assert carriers() == 0
    memory = np.array([[0] * 20, [100] * 20])
    memory[:, 3] = 40, 45
    library.add(as_boxes(memory), table)
    assert carriers() > 0.4


def test_clonal_detectors_print_as_rules_for_each_attack():
    book = rulebook_of(make_detector("clonal-selection", generations=20).fit(*connections(1500)).model_)
    sound = {rule.verdict for rule in book.rules if rule.held_out.right > max(20, 0.9 * rule.held_out.covered)}
    assert sound == {"normal", "dos", "scan"}


def test_cells_judge_a_flow_in_the_context_of_its_host():
    random = np.random.default_rng(0)
    hosts = random.integers(20, size=3000)
    labels = np.where(hosts < 8, "attack", "normal")
    times = [datetime(2026, 1, 1) + timedelta(seconds=second) for second in range(len(hosts))]
    frame = pl.DataFrame({"failures": random.normal(2.0 * (hosts < 8)), "src_ip": hosts, "start": times})
    in_context = make_detector("dendritic-cells").fit(frame[:2000], labels[:2000])
    alone = make_detector("dendritic-cells").fit(frame["failures",][:2000], labels[:2000])
    assert alone.score(frame[2000:], labels[2000:]) < 0.87 < 0.92 < in_context.score(frame[2000:], labels[2000:])
    assert any("each row alone" in note for note in alone.model_.about["notes"])
