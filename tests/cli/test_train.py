import polars as pl

from tests.support.published import kdd_lines, write_lines


def test_train_then_score_from_a_pipe(cli, tmp_path):
    table, model = write_lines(tmp_path / "nsl", kdd_lines(300, ",21")), tmp_path / "model"
    trained = cli("train", table, "-o", model, "--detector", "decision-tree", "--false-alarm-rate", 0.05)
    assert (trained.returncode, trained.stdout) == (0, "")
    for said in ("300 rows", "normal 200 and neptune 100", "Left out difficulty", "for a budget of 5%"):
        assert said in trained.stderr
    scored = cli("score", model, "-", "-o", tmp_path / "scores.jsonl", input=table.read_text())
    assert "Scored 300 rows: 100 alarms" in scored.stderr
    assert pl.read_ndjson(tmp_path / "scores.jsonl")["alarm"].to_list() == [True, False, False] * 100


def test_a_failed_train_says_why_and_leaves_the_old_model(cli, tmp_path):
    table, model = write_lines(tmp_path / "empty", ["size,label"]), write_lines(tmp_path / "model", ["old"])
    failed = cli("train", table, "-o", model, "--detector", "decision-tree")
    assert (failed.returncode, failed.stderr) == (1, f"redshank: {table}: it has no rows\n")
    assert model.read_text() == "old\n"
