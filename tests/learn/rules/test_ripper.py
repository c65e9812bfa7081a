"""What makes it RIPPER: classes from the rarest, FOIL gain, pruning, the description length, and optimisation."""

from math import comb, log2

import numpy as np
import polars as pl
import pytest

from redshank.learn.registry import make_detector
from redshank.learn.rules.induction import covering
from redshank.learn.rules.induction.covering import induce
from redshank.learn.rules.induction.growing import Condition, Examples, Table, grown, pruned
from redshank.learn.rules.induction.theory import Theory
from redshank.pipeline.rulebooks import rulebook_of
from tests.support.connections import connections


def examples(values, is_positive):
    table = Table(np.array(values.T, np.uint16, order="C"), values.max(axis=0) + 1, np.zeros(values.shape[1], bool))
    return Examples(table, np.arange(len(values)), is_positive, np.ones(len(values), np.int64))


def planted(seed, noise, count=3000):
    """Class 1 where the first column is 1 and the second 2, or where the third is 0; some labels are flipped."""
    random = np.random.default_rng(seed)
    values = random.integers(4, size=(count, 8))
    is_positive = ((values[:, 0] == 1) & (values[:, 1] == 2)) | (values[:, 2] == 0)
    return values, is_positive ^ (random.random(count) < noise)


PLANTED = {frozenset({(0, 1, 1), (1, 2, 2)}), frozenset({(2, 0, 0)})}


def induced(values, classes, seed=0, **options):
    return induce(values, classes.astype(int), np.random.default_rng(seed), **options)


def test_foil_gain_prefers_a_broad_condition_to_a_pure_but_narrow_one():
    values = np.array([[1, 1]] * 2 + [[0, 1]] * 38 + [[0, 1]] * 10 + [[0, 0]] * 150)
    assert grown(examples(values, np.arange(200) < 40))[0] == (1, 1, 1)


def test_growing_fits_the_noise_and_pruning_takes_it_off():
    rule = grown(examples(*planted(0, noise=0.1)))
    assert len(rule) > 2
    assert pruned(rule, examples(*planted(1, noise=0.1, count=100_000)))[0] == (2, 0, 0)
    assert pruned(rule, examples(*planted(1, noise=0))) == ((2, 0, 0),)


def test_the_description_length_is_the_rules_and_their_errors():
    values, is_positive = planted(0, noise=0.1, count=300)
    theory, covered = Theory(examples(values, is_positive)), values[:, 2] == 0
    theory.insert(0, (Condition(2, 0, 0),))
    parts = (covered.sum(), (covered & ~is_positive).sum()), ((~covered).sum(), (~covered & is_positive).sum())
    errors = sum(log2((int(among) + 1) * comb(among, wrong)) for among, wrong in parts)
    assert theory.bits == pytest.approx(errors + log2(33 * 32) / 2)


def test_on_noise_the_description_length_stops_the_rules_and_then_removes_them(monkeypatch):
    random = np.random.default_rng(0)
    values, is_positive = random.integers(20, size=(4000, 8)), random.random(4000) < 0.5
    assert induced(values, is_positive).rules == induced(values, is_positive, is_ordered=True).rules == []
    monkeypatch.setattr(Theory, "compress", lambda theory: None)
    added = len(induced(values, is_positive, passes=0).rules)
    monkeypatch.setattr(covering, "_SURPLUS_BITS", np.inf)
    assert 3 < added < len(induced(values, is_positive, passes=0).rules)


def test_the_planted_rules_are_recovered_from_noisy_labels():
    assert set(map(frozenset, induced(*planted(0, noise=0.1)).rules)) == PLANTED


def test_optimisation_comes_closer_to_the_truth():
    def truth(values):
        return ((values[:, 0] > 12) & (values[:, 1] < 9)) | (
            (values[:, 2] > 10) & (values[:, 3] > 10) & (values[:, 4] < 12)
        )

    random, errors = np.random.default_rng(0), {0: 0, 2: 0}
    for _ in range(10):
        values, fresh = random.integers(20, size=(2, 1500, 8))
        labels = truth(values) ^ (random.random(1500) < 0.1)
        for passes in errors:
            theory = Theory(examples(fresh, truth(fresh)))
            for rule in induced(values, labels, is_ordered=True, passes=passes).rules:
                theory.insert(0, rule)
            errors[passes] += np.count_nonzero((theory.depths > 0) != truth(fresh))
    assert errors[2] < 0.7 * errors[0]


def test_classes_come_from_the_rarest_and_the_commonest_is_the_default():
    classes = np.repeat([0, 1, 2, 3], [200, 900, 40, 100])
    result = induced(classes[:, None] + 300, classes)
    assert (result.classes, result.default) == ([2, 3, 0], 1)
    assert result.rules == [((0, 302, 302),), ((0, 303, 303),), ((0, 300, 300),)]


def test_a_weight_counts_as_so_many_repeats():
    values, is_positive = planted(0, noise=0.05, count=300)
    weights = np.random.default_rng(0).integers(1, 30, 300)
    repeated = induced(np.repeat(values, weights, axis=0), np.repeat(is_positive, weights))
    assert induced(values, is_positive, weights=weights) == repeated != induced(values, is_positive)


def test_a_number_is_cut_in_the_middle_of_the_gap():
    values = np.repeat([0, 10, 20, 30, 40], 60)
    (rule,) = induced(values[:, None], values == 20, is_ordered=True).rules
    assert (max(each.low for each in rule), min(each.high for each in rule)) == (16, 24)


def test_the_same_seed_gives_the_same_rules():
    frame, labels = connections(2000)
    labels[::9] = "dos"
    first, again, other = (
        rulebook_of(make_detector("ripper", random_state=seed).fit(frame, labels).model_) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_it_says_when_no_rule_is_useful():
    frame, labels = connections(1500)
    model = make_detector("ripper").fit(frame, np.random.default_rng(1).permutation(labels)).model_
    assert len(rulebook_of(model).rules) == 1
    assert any("no useful rule" in note for note in model.about["notes"])


def test_unfamiliar_rows_are_benign_even_where_attacks_were_the_majority():
    frame = pl.DataFrame({"service": ["http"] * 300 + ["dns"] * 40})
    model = make_detector("ripper").fit(frame, np.array(["flood"] * 300 + ["normal"] * 40)).model_
    assert model.score(pl.DataFrame({"service": ["http", "ssh"]}))["predicted"].to_list() == ["flood", "normal"]


def test_attacks_that_look_alike_still_raise_an_alarm():
    frame = pl.DataFrame({"service": ["http"] * 600 + ["irc"] * 300})
    labels = np.array(["normal"] * 600 + ["worm", "backdoor", "shellcode"] * 100)
    assert make_detector("ripper").fit(frame, labels).model_.score(frame)["alarm"].to_list() == list(labels != "normal")
