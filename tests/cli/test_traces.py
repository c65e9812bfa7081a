import json
import shutil
import subprocess

import polars as pl
import pytest

from redshank.lab.studies import load_study


def record(folder, name, script):
    folder.mkdir(exist_ok=True)
    subprocess.run(["strace", "-o", folder / name, "sh", "-c", script], check=True, capture_output=True)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A shell that counts the lines of a file, and once also writes files and changes its folder."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    root = tmp_path_factory.mktemp("strace")
    count = f"n=0; while read line; do n=$((n+1)); done < {root}/lines; echo $n"
    for lines in range(2, 14):
        (root / "lines").write_text("text\n" * lines)
        record(root / "normal", f"{lines:02}", count)
    (root / "lines").write_text("other\n" * 6)
    record(root / "later", "1-same", count)
    record(root / "intrusion", "2-odd", f"{count}; cd {root}; umask 0; echo key >> keys; kill -0 $$")
    return root


def test_a_real_program_that_behaves_differently_is_flagged(cli, recorded, tmp_path):
    model, output = tmp_path / "model", tmp_path / "scores.csv"
    assert "Programs: sh 12" in cli("train", recorded / "normal", "-o", model).stderr
    done = cli("score", model, recorded / "later", recorded / "intrusion", "-o", output)
    assert "Scored 2 traces: 1 alarm" in done.stderr
    scores = pl.read_csv(output)
    assert scores.select("program", "alarm", "predicted").rows() == [("sh", False, "normal"), ("sh", True, "anomaly")]
    assert "2-odd" in scores["name"][1]


def test_evaluate_takes_labels_from_folders(cli, recorded):
    inputs = "--train", recorded / "normal", "--train", recorded / "intrusion", "--folds", 2
    results = json.loads(cli("evaluate", *inputs, "--detector", "stide", "--format", "json").stdout)["results"]
    assert [each["detector"] for each in results] == ["stide", "length"]
    assert results[0]["metrics"]["roc_auc"]["value"] == 1


def test_a_detector_of_the_wrong_kind_is_refused(cli, recorded, tmp_path):
    (table := tmp_path / "table.csv").write_text("a,b\n1,2\n3,4\n")
    for source, detector, cause in (
        (table, "stide", "stide learns from system-call traces"),
        (recorded / "normal", "svm", "svm does not learn from system-call traces"),
    ):
        done = cli("train", source, "--detector", detector, "-o", tmp_path / "model")
        assert done.returncode
        assert cause in done.stderr.splitlines()[-1]


def test_every_unm_intrusion_stands_out(data):
    figures = load_study("forrest").reproduce(data / "tables").figures
    found = [each for each in figures if each.metric == "intrusions_above_normal" and each.detector != "ripper"]
    assert [each.ours.value for each in found] == [1] * 8
