"""The evaluator, the evolutionary loop, and the two detectors that use both."""

from typing import get_args

import numpy as np
import polars as pl
import pytest

from redshank.learn.registry import make_detector
from redshank.learn.rules.coverage import Coverage
from redshank.learn.rules.differential import Variant, trials
from redshank.learn.rules.evolution import evolve, greedy
from redshank.learn.rules.table import Boxes, Field, Table
from redshank.pipeline.rulebooks import rulebook_of
from tests.support.connections import connections

QUICK = {"population": 60, "generations": 40}
both = pytest.mark.parametrize("name", ["de-rules", "ga-rules"])


@pytest.mark.parametrize("rows", [1, 64, 65, 700])
def test_the_bit_sets_count_what_plain_comparisons_do(rows):
    random, sizes = np.random.default_rng(rows), np.array([1, 2, 7, 130])
    fields = tuple(Field("column", "number", place, tuple(range(size))) for place, size in enumerate(sizes))
    table = Table(
        fields, random.integers(sizes[:, None], size=(4, rows)).astype(np.uint8), random.choice([0, 1, 3], rows), 5
    )
    boxes = Boxes(random.integers(-sizes, sizes + 2, (300, 4)), random.integers(-1, 3 * sizes, (300, 4)))
    inside = ((table.levels >= boxes.low[..., None]) & (table.levels < boxes.high[..., None])).all(axis=1)
    assert inside.any()
    assert Coverage(table)(boxes).tolist() == [np.bincount(table.codes[each], minlength=5).tolist() for each in inside]


@pytest.mark.parametrize("variant", get_args(Variant))
def test_every_variant_finds_the_top_of_a_hill(variant):
    random, top = np.random.default_rng(0), np.array([0.3, -0.6, 0.1])
    vary = trials(variant, 0.6, 0.7, random)
    last = evolve(random.uniform(-1, 1, (30, 3)), lambda genomes: -((genomes - top) ** 2).sum(axis=1), vary, greedy, 80)
    assert last.best == pytest.approx(top, abs=0.01)


def test_niching_keeps_a_rule_for_each_attack_where_the_plain_algorithm_keeps_one():
    random = np.random.default_rng(0)
    labels = random.choice(["normal", "a", "b", "c"], 2000, p=[0.6, 0.25, 0.1, 0.05])
    frame = pl.DataFrame({name: random.random(2000) + 2 * (labels == name) for name in "abcdef"})

    def named(niching):
        model = make_detector("ga-rules", niching=niching, runs=1, **QUICK).fit(frame, labels).model_
        return {rule.verdict for rule in rulebook_of(model).rules} - {"normal"}

    assert named(niching=True) == {"a", "b", "c"}
    assert named(niching=False) == {"a"}


@both
def test_the_seed_settles_the_rules(name):
    frame, labels = connections(800)
    first, again, other = (
        rulebook_of(make_detector(name, random_state=seed, **QUICK).fit(frame, labels).model_) for seed in (1, 1, 2)
    )
    assert first == again != other


@both
def test_it_says_so_when_no_rule_is_useful(name):
    frame, labels = connections(1500)
    for given, is_useless in ((labels, False), (np.random.default_rng(0).permutation(labels), True)):
        notes = make_detector(name, **QUICK).fit(frame, given).model_.about["notes"]
        assert any("no useful rule" in note for note in notes) == is_useless


def test_addresses_in_a_table_reach_only_the_detector_that_asks(cli, tmp_path):
    random = np.random.default_rng(0)
    is_attack = random.random(400) < 0.3
    rows = {
        "Source IP": np.where(is_attack, "10.0.0.7", "10.0.0.8"),
        "Destination IP": ["192.0.2.1"] * 400,
        "Source Port": random.integers(1024, 65536, 400),
        "Destination Port": [80] * 400,
        "size": random.random(400),
        "label": np.where(is_attack, "attack", "normal"),
    }
    table, model, scores = (tmp_path / name for name in ("rows.csv", "model", "scores.csv"))
    pl.DataFrame(rows).write_csv(table)
    assert "may name addresses" in cli("train", table, "--detector", "ga-rules", "-o", model).stderr
    assert cli("score", model, table, "-o", scores).returncode == 0
    assert pl.read_csv(scores)["alarm"].to_list() == is_attack.tolist()
    assert (
        "no useful rule"
        in cli("train", table, "--detector", "ga-rules", "--set", "endpoints=false", "-o", model).stderr
    )


def test_de_rules_catch_attacks_that_are_rare_and_overlap_benign_rows():
    random = np.random.default_rng(0)
    is_attack = random.random(20_000) < 0.005
    frame = pl.DataFrame({name: random.normal(size=20_000) + 2.2 * is_attack for name in "abc"})
    model = make_detector("de-rules", **QUICK).fit(frame, np.where(is_attack, "attack", "normal")).model_
    alarms = model.score(frame)["alarm"].to_numpy()
    assert alarms[is_attack].mean() > 0.5
    assert is_attack[alarms].mean() > 0.5


def test_de_rules_find_the_one_telling_column_among_hundreds():
    frame = pl.from_numpy(np.random.default_rng(0).random((600, 400)))
    labels = np.where(frame["column_7"] > 0.7, "attack", "normal")
    book = rulebook_of(make_detector("de-rules", max_rules=1).fit(frame, labels).model_)
    assert [each.column for each in book.rules[0].conditions] == ["column_7"]


def test_a_faultless_rule_on_a_few_rows_is_not_called_useless():
    frame, labels = pl.DataFrame({"size": [1.0] * 12 + [9.0] * 8}), np.array(["normal"] * 12 + ["attack"] * 8)
    notes = make_detector("de-rules", **QUICK).fit(frame, labels).model_.about["notes"]
    assert notes == ["too few rows are held out to tell whether the rules are useful"]
