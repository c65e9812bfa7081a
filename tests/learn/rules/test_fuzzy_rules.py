"""Fuzzy rules: what they learn, that they print as they decide, and that a hostile file cannot misuse the kernels."""

import functools
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank.learn.model import Model
from redshank.learn.model_file import load_model, save_model
from redshank.learn.rules.fuzzy.peaks import peaks
from redshank.learn.rules.fuzzy_rules import FuzzyRules
from redshank.learn.scorers.fuzzy.rules import truths_of
from redshank.learn.scorers.fuzzy.sets import HOT, Fuzzified
from redshank.learn.scorers.fuzzy.trees.kernels import FULL_CREDIT, LEAVES, SETS, TRUE, earnings
from redshank.pipeline.rulebooks import rulebook_of
from redshank.respond.rules.json_lines import json_lines
from redshank.respond.rules.text import text_lines
from redshank.schema.errors import DataError, FileError
from tests.support.connections import connections

FRAME, LABELS = connections(3000)
MUDDLED = np.where(np.random.default_rng(0).random(3000) < 0.1, np.roll(LABELS, 1), LABELS)
ODD = {"bytes": [None, np.inf, -5.0], "service": ["unseen", None, "http"], "rate": [1e300, None, np.nan]}
FRESH = pl.concat([connections(400, seed=1)[0], pl.DataFrame(ODD)], how="diagonal")


def quick(**settings):
    return FuzzyRules(**{"population": 60, "generations": 60} | settings)


@functools.cache
def trained():
    return quick().fit(FRAME, MUDDLED).model_


def printed(model):
    return "\n".join(text_lines(rulebook_of(model)))


class Reader:
    """Applies the printed text to one row, knowing nothing else of the model."""

    def __init__(self, text):
        heading, *self.rules, usual, sets = text.split("\n\n")
        self.threshold = float(re.search(r"is above (\S+)\.", heading)[1])
        self.usual = {name: float(value) for name, value in re.findall(r"(\w+) = ([^,\s]+)", usual)}
        names, *lines = (line.split() for line in sets.splitlines()[2:])
        self.peaks = {name: dict(zip(names, map(float, cells), strict=True)) for name, *cells in lines}

    def verdict(self, row):
        strengths = {}
        for rule in self.rules[:-1]:
            name, weight, condition = re.fullmatch(r"(?s) *\d+\. (\w+) +\(weight ([\d.]+).*?\n +if (.*)", rule).groups()
            strengths[name] = max(strengths.get(name, 0), float(weight) * self.truth(f"({condition})", row))
        score = max(strengths.values())
        return score, max(sorted(strengths), key=strengths.get) if score > self.threshold else "normal"

    def truth(self, text, row):
        text = re.sub(r"(\w+) is (not )?(one of {.*?}|[\w-]+)", lambda term: str(self.term(*term.groups(), row)), text)
        while "(" in text:
            text = re.sub(r"\(([^()]*)\)", lambda group: str(self.joined(group[1].split())), text)
        return float(text)

    def joined(self, words):
        assert len(set(words[1::2])) <= 1
        return (max if "or" in words else min)(map(float, words[::2]))

    def term(self, column, negated, word, row):
        value = row[column]
        if column in self.peaks:
            value = self.usual[column] if value is None or np.isnan(value) else value
            sets = self.peaks[column]
            truth = np.interp(value, list(sets.values()), [name == word for name in sets])
        else:
            truth = float(value in word.removeprefix("one of {").removesuffix("}").split(", "))
        return 1 - truth if negated else truth


def random_rules(seed, count=12):
    """Trees of every shape, which evolution would seldom keep."""
    model, random = trained(), np.random.default_rng(seed)
    inputs = random.integers(model.encoder.width, size=(count, LEAVES))
    sets = np.where(inputs < len(model.encoder.numbers), random.integers(SETS, size=inputs.shape), HOT)
    scorer = replace(
        model.scorer,
        terms=((inputs * SETS + sets) * 2 + random.integers(2, size=inputs.shape)).astype(np.int32),
        joins=random.choice(3, inputs.shape, p=[0.15, 0.6, 0.25]).astype(np.int32),
        codes=random.integers(1, 3, count, np.int32),
        weights=random.random(count).round(3),
        held_out=np.zeros((count + 1, 3), np.int32),
    )
    return replace(model, scorer=scorer)


@pytest.mark.parametrize("seed", [None, 1, 2, 3])
def test_the_printed_rules_give_the_models_own_scores_and_verdicts(seed):
    model = trained() if seed is None else random_rules(seed)
    reader, table = Reader(printed(model)), model.score(FRESH)
    scores, verdicts = zip(*map(reader.verdict, FRESH.iter_rows(named=True)), strict=True)
    assert np.allclose(scores, table["score"], atol=1e-5)
    assert list(verdicts) == table["predicted"].to_list()
    assert len(set(verdicts)) > 1


def test_evolution_judges_a_tree_as_the_scorer_does():
    model, random = random_rules(4, count=200), np.random.default_rng(0)
    rules, rows, stakes = model.scorer, model.encoder(FRESH), random.integers(-4, 5, (1, len(FRESH)), np.int8)
    lone = np.zeros((rows.shape[1] * SETS, LEAVES), np.int32)
    table = np.rint(TRUE * truths_of(lone + 2 * np.arange(len(lone))[:, None], lone, rows)).astype(np.uint8)
    earned, sizes = np.zeros((2, 200), np.int64)
    earnings(table[None], stakes, rules.terms, rules.joins, np.empty((LEAVES, len(rows)), np.uint8), earned, sizes)
    credit = np.clip(np.rint(TRUE * truths_of(rules.terms, rules.joins, rows)) - 104, 0, FULL_CREDIT)
    assert np.abs(earned - credit @ stakes[0]).max() < FULL_CREDIT  # a negation may round the other way
    assert set(range(2, LEAVES + 1)) <= set(sizes) <= set(range(1, LEAVES + 1))


def test_the_same_seed_gives_the_same_rules_and_another_seed_others():
    again, other = (printed(quick(random_state=seed).fit(FRAME, MUDDLED).model_) for seed in (0, 1))
    assert printed(trained()) == again != other


def test_a_few_short_rules_are_learned_and_measured_on_held_out_rows():
    rules = [json.loads(line) for line in json_lines(rulebook_of(quick().fit(FRAME, LABELS).model_))]
    assert {rule["class"] for rule in rules} == {"dos", "scan", "normal"}
    assert json.dumps(rules).count('"column"') <= 12
    assert (
        sum(rule["held_out"]["covered"] for rule in rules) == rules[0]["held_out"]["rows"] == pytest.approx(600, abs=2)
    )
    assert sum(rule["held_out"]["right"] for rule in rules) > 0.97 * 600


def test_a_rare_attack_beyond_the_benign_tail_is_caught():
    random = np.random.default_rng(0)
    size = np.append(random.lognormal(6, 1, 10_000), random.uniform(1e6, 2e6, 40))
    model = quick().fit(pl.DataFrame({"size": size}), ["normal"] * 10_000 + ["theft"] * 40).model_
    assert model.score(pl.DataFrame({"size": [2e4, 1.2e6, 1.9e6, 1e9]}))["alarm"].to_list() == [False, *[True] * 3]


@pytest.mark.parametrize("frame", [FRAME, FRAME.select("constant"), pl.DataFrame({"name": [None] * 3000})])
def test_where_no_rule_is_useful_the_model_says_so_and_still_works(frame, tmp_path):
    labels = np.random.default_rng(5).choice(["normal", "attack"], 3000, p=[0.8, 0.2])
    save_model(quick().fit(frame, labels).model_, tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert any("no useful rule" in note for note in model.about["notes"])
    assert model.score(frame)["alarm"].mean() < 0.05
    assert ". normal" in printed(model)
    assert not trained().about["notes"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.floats() | st.floats(1e9, 1e9 + 1e-6), max_size=12), st.integers(0, 12))
def test_any_values_give_five_rising_peaks(values, benign):
    found = peaks(np.array(values), np.array(values[:benign]))
    assert Fuzzified("column", 0, 1, 0, found).peaks == tuple(sorted(set(found)))


def test_each_of_a_few_values_has_a_set_of_its_own():
    assert {0, 1, 60, 1e6} < set(peaks(np.array([0, 1, 60, 1e6]), np.zeros(1)))


def test_the_command_says_why_they_are_not_sigma_rules(cli, tmp_path):
    save_model(trained(), tmp_path / "model")
    done = cli("rules", "show", tmp_path / "model", "-o", tmp_path / "rules.yml")
    assert (done.returncode, "true by degrees" in done.stderr, (tmp_path / "rules.yml").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("field", "damaged"),
    [
        ("terms", lambda array: np.full_like(array, 2 * SETS * trained().encoder.width)),
        ("terms", lambda array: np.full_like(array, -1)),
        ("terms", lambda array: array[:, :4]),
        ("terms", lambda array: array.astype(np.float32)),
        ("joins", lambda array: array[1:]),
        ("joins", lambda array: array + 3),
        ("codes", lambda array: array * 0),
        ("codes", lambda array: array + 2),
        ("weights", lambda array: array + 1),
        ("weights", lambda array: array * np.nan),
        ("held_out", lambda array: array[1:]),
        ("held_out", lambda array: -array),
        ("held_out", lambda array: np.hstack([array, array])),
    ],
)
def test_a_file_with_hostile_rules_is_refused(field, damaged, tmp_path, monkeypatch):
    scorer = replace(trained().scorer, **{field: damaged(getattr(trained().scorer, field))})
    with monkeypatch.context() as patch:
        patch.setattr(Model, "check", lambda _: None)
        save_model(replace(trained(), scorer=scorer), tmp_path / "model")
    with pytest.raises(FileError, match="not a usable model"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("hostile", [[], [0, 1, 2, 3], [0, 1, 1, 2, 3], [-1e308, 0, 1, 2, 1e308], [0, 5e-324, 1, 2, 3]])
def test_a_file_with_hostile_sets_is_refused(hostile, tmp_path):
    save_model(trained(), tmp_path / "sound")
    with zipfile.ZipFile(tmp_path / "sound") as sound, zipfile.ZipFile(tmp_path / "model", "w") as archive:
        manifest = json.loads(sound.read("manifest.json"))
        manifest["model"]["encoder"]["numbers"][0]["peaks"] = hostile
        for name in sound.namelist():
            archive.writestr(name, json.dumps(manifest) if name == "manifest.json" else sound.read(name))
    with pytest.raises(FileError, match="fuzzy sets of 'bytes' are unsound"):
        load_model(tmp_path / "model")


def test_a_set_on_a_category_is_not_printed_as_something_else():
    model = trained()
    terms = np.full_like(model.scorer.terms, 2 * SETS * (model.encoder.width - 1))
    with pytest.raises(DataError, match="damaged"):
        printed(replace(model, scorer=replace(model.scorer, terms=terms)))
