import json

import polars as pl
import pytest

from tests.support.experiments import three_attacks


@pytest.fixture
def table(tmp_path):
    dataset = three_attacks()
    dataset.features.with_columns(dataset.labels).write_csv(tmp_path / "rows.csv")
    return tmp_path / "rows.csv"


def test_json_is_one_strict_document_and_warnings_go_to_standard_error(cli, table):
    done = cli("evaluate", "--train", table, "--test", table, "--detector", "decision-tree,gamma", "--format", "json")
    document = json.loads(done.stdout, parse_constant=pytest.fail)
    results = {result["detector"]: result["metrics"] for result in document["results"]}
    assert list(results) == ["decision-tree", "gamma", "majority", "one-rule"]
    assert results["decision-tree"]["accuracy"]["value"] == 1
    assert results["majority"]["precision"] == {"value": None, "low": None, "high": None}
    assert "1,000 of 1,000 test rows (100.0%) are shared" in done.stderr


def test_the_training_rows_alone_decide_what_is_a_feature(cli, table):
    """In the test file `a` happens to repeat the label. In both files `marker` does."""
    rows = pl.read_csv(table).with_columns(marker=(pl.col("label") != "normal") * 7)
    rows.write_csv(table)
    test = rows.filter(pl.col("label").is_in(["normal", "smurf"])).with_columns(a=5.5 + 20 * (pl.col("a") > 9))
    test.write_csv(other := table.with_name("test.csv"))
    done = cli("evaluate", "--train", table, "--test", other, "--detector", "decision-tree", "--format", "json")
    document = json.loads(done.stdout)
    assert document["results"][0]["metrics"]["accuracy"]["value"] == 1
    assert document["warnings"] == ["the column 'marker' alone gives the label away, and was left out"]


def test_the_default_detector_is_shown_in_tables_and_on_a_page(cli, table, tmp_path):
    page = tmp_path / "report.html"
    done = cli("evaluate", "--train", table, "--folds", 2, "--classes", "families", "--report", page)
    for expected in ("K-fold, 2 splits", "Detection rate", "Confusion matrix of auto", "u2r", "KDD Cup 99 matrix"):
        assert expected in done.stdout
        assert expected in page.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--test", "rows.csv", "--folds", "3"], "--test"),
        (["--protocol", "unseen", "--folds", "3"], "--folds"),
        (["--detector", "decision-tre"], "did you mean 'decision-tree'"),
        (["-o", "rows.csv"], "already reads"),
    ],
)
def test_wrong_usage_gets_one_line(cli, table, arguments, cause):
    done = cli("evaluate", "--train", table, *arguments, cwd=table.parent)
    [line] = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (2, True)
