"""On made-up rows in KDD's layout, never on the published test files."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest

from redshank.lab.studies import load_study, mukkamala, nsl_kdd, sailaja
from redshank.learn.registry import DETECTORS
from tests.support.hiding import HIDING

ATTACKS = ("smurf", "satan", "rootkit", "phf")


def write_kdd(path, attacks=ATTACKS, ending=".", seed=0):
    """300 benign rows and 30 of each attack, which stands out in a count of its own."""
    random, lines = np.random.default_rng(seed), []
    for code, name in enumerate(("normal", *attacks)):
        for _ in range(30 if code else 300):
            cells = [0, "tcp", "http", "SF", *random.integers(200, 300, 2), *[0] * 35]
            for place in [(22, 23, 31, 32)[code - 1]] if code else []:
                cells[place] = random.integers(200, 250)
            lines.append(",".join(map(str, cells)) + f",{name}{ending}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def by_name(reproduction):
    return {(each.setting, each.detector, each.metric): each for each in reproduction.figures}


def test_nsl_kdd_finds_its_files_below_the_folder_and_names_families(cli, tmp_path):
    write_kdd(tmp_path / "sets/nsl/KDDTrain+.txt.gz", ending=",21")
    write_kdd(tmp_path / "sets/nsl/KDDTest+.txt", ("apache2", "mscan", "xterm", "xlock"), ",21", seed=1)
    (tmp_path / "sitecustomize.py").write_text(HIDING)
    done = cli("reproduce", "nsl-kdd", "--data", tmp_path, "--format", "json", env={"PYTHONPATH": str(tmp_path)})
    assert "were left out, as they need PyTorch (pip install '.[deep]'): cnn, rnn" in done.stdout
    found = {(each["detector"], each["metric"]): each for each in json.loads(done.stdout)["figures"]}
    assert (found["auto", "accuracy"]["published"], found["auto", "class_accuracy"]["published"]) == (0.8328, 0.8129)
    assert found["auto", "class_accuracy"]["ours"]["value"] > 0.95
    assert {name for name, entry in DETECTORS.items() if entry.family in ("rules", "immune")} < {
        key[0] for key in found
    }
    assert found["majority", "accuracy"]["ours"]["value"] == pytest.approx(300 / 420)


def test_nsl_kdd_includes_every_network(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="the extra deep is not installed")
    for name in nsl_kdd.STUDY.files:
        write_kdd(tmp_path / name, ending=",21")
    monkeypatch.setattr(
        nsl_kdd, "_PLAN", replace(nsl_kdd._PLAN, settings={"epochs": 1, "pretraining_epochs": 1, "generations": 2})
    )
    reproduction = nsl_kdd.STUDY.reproduce(tmp_path)
    networks = {name for name, entry in DETECTORS.items() if entry.family == "neural"}
    assert {each.detector for each in reproduction.figures} >= {"mlp", *networks}
    assert by_name(reproduction)["Attack or normal", "rnn", "accuracy"].published == 0.8328
    assert not any("left out" in line for line in reproduction.differences)


def test_kdd_cup_prints_the_contests_cost_beside_the_winners(cli, tmp_path):
    write_kdd(tmp_path / "kddcup.data_10_percent.gz")
    write_kdd(tmp_path / "corrected.gz", seed=1)
    printed = cli("reproduce", "kdd-cup", "--data", tmp_path).stdout
    costs = {line.split(":")[0]: line.split()[3:] for line in printed.splitlines() if ": mean cost" in line}
    assert costs["auto"][-1] == "0.2331"
    assert costs["majority"][0] == f"{30 * (2 + 1 + 3 + 4) / 420:.4f}"
    assert "Where our protocol differs" in printed


def test_in_laskov_the_tree_falls_on_unseen_attacks_and_gamma_does_not(tmp_path):
    write_kdd(tmp_path / "kddcup.data_10_percent")
    found = by_name(load_study("laskov").reproduce(tmp_path))
    tree, gamma = (
        [found[setting, name, "detection_rate"].ours.value for setting in ("Known attacks", "Unseen attacks")]
        for name in ("decision-tree", "gamma")
    )
    assert (tree, gamma) == ([1, 0], [1, 1])


def test_mukkamala_sets_both_methods_beside_their_published_accuracy(tmp_path, monkeypatch):
    write_kdd(tmp_path / "kddcup.data_10_percent")
    monkeypatch.setattr(mukkamala, "_TRAIN_ROWS", 250)
    monkeypatch.setattr(mukkamala, "_TEST_ROWS", 150)
    compared = [each for each in load_study("mukkamala").reproduce(tmp_path).figures if each.published]
    assert [(each.detector, each.ours.value > 0.95) for each in compared] == [("svm", True), ("mlp", True)]


def test_gomez_tests_each_distinct_row_once_and_names_five_classes(tmp_path):
    write_kdd(path := tmp_path / "kddcup.data_10_percent")
    lines = list(dict.fromkeys(path.read_text().splitlines(keepends=True)))
    path.write_text("".join(lines + lines[:100]))
    found = {key[1:]: each for key, each in by_name(load_study("gomez").reproduce(tmp_path)).items()}
    assert found["fuzzy-rules", "detection_rate"].published == 0.9895
    assert found["fuzzy-rules", "macro_recall"].ours.value > 0.95
    assert found["majority", "class_accuracy"].ours.value == pytest.approx(1 - 120 / len(lines))


def test_a_missing_file_gets_one_line_that_says_what_to_fetch(cli, tmp_path):
    write_kdd(tmp_path / "kddcup.data_10_percent")
    done = cli("reproduce", "kdd-cup", "--data", tmp_path)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "found no corrected in or below it; fetch KDD Cup 1999" in line


def test_sailaja_compares_four_methods_on_three_sets_of_features(tmp_path, monkeypatch):
    write_kdd(tmp_path / "KDDTrain+_20Percent.txt", ending=",21")
    monkeypatch.setattr(sailaja, "_FOLDS", 2)
    monkeypatch.setattr(sailaja, "_PLAN", replace(sailaja._PLAN, settings={"generations": 30}))
    found = by_name(sailaja.STUDY.reproduce(tmp_path))
    whole, reduced = (found[each, "de-rules", "accuracy"] for each in ("All features", "The paper's reduced features"))
    assert (whole.published, reduced.published) == (0.9578, 0.9212)
    assert whole.ours.value > 0.98 > reduced.ours.value  # one attack shows only in a column that the paper leaves out
    assert all(found["Our reduct", name, "accuracy"].ours.value > 0.9 for name in sailaja._PLAN.detectors)
