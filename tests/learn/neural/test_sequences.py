"""Every host sends as many small flows as large ones. Attackers take turns, and the others keep to one kind a while."""

import functools
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import redshank
from redshank.cli import redshank as redshank_command
from redshank.learn.explaining import drivers
from redshank.learn.model_file import save_model
from redshank.learn.registry import make_detector
from redshank.schema.errors import DataError

pytest.importorskip("torch", reason="the extra deep is not installed")

SMALL = {"history": 3, "units": 16, "epochs": 8, "learning_rate": 0.02}


def flows(seed, count=2000):
    random = np.random.default_rng(seed)
    hosts = pl.DataFrame({"host": random.integers(20, size=count)})
    turns = hosts.select(pl.int_range(pl.len()).over("host")).to_series().to_numpy()
    is_attack = hosts["host"].to_numpy() % 2 == 0
    frame = hosts.select(
        start=pl.lit(datetime(2024, 5, 20, tzinfo=UTC)) + pl.duration(seconds=pl.int_range(count)),
        src_ip=pl.format(f"10.0.{seed}.{{}}", "host"),
        size=pl.Series(random.lognormal(4 + 3 * (np.where(is_attack, turns, turns // 2) % 2), 0.2)),
    )
    return frame, np.where(is_attack, "attack", "normal")


FRESH, FRESH_LABELS = flows(1)


@functools.cache
def model_of(name):
    return make_detector(name, **SMALL).fit(*flows(0)).model_


def ranking(scores):
    return roc_auc_score(FRESH_LABELS == "attack", scores["score"])


@pytest.mark.parametrize("name", ["rnn", "lstm", "gru"])
def test_a_task_that_needs_order_is_solved(name):
    assert ranking(model_of(name).score(FRESH)) > 0.98
    assert model_of(name).encoder.columns == ["size"]


def test_it_is_not_solved_without_order():
    frame, labels = flows(0)
    assert ranking(make_detector("gru", **SMALL | {"history": 0}).fit(frame, labels).model_.score(FRESH)) < 0.6

    def bag(rows):  # the same four flows, sorted
        sizes = rows.select(pl.col("size").shift(back).over("src_ip").alias(str(back)) for back in range(4))
        return pl.DataFrame(np.sort(sizes.to_numpy()))

    assert (
        ranking(make_detector("boosted-trees", n_estimators=20).fit(bag(frame), labels).model_.score(bag(FRESH))) < 0.6
    )


def test_a_saved_model_scores_the_same_in_any_batches(tmp_path):
    save_model(model_of("gru"), tmp_path / "model")
    score = redshank.load_model(tmp_path / "model").stream()
    parts = pl.concat(score(part) for part in (FRESH[:0], FRESH[:1], *FRESH[1:].iter_slices(97)))
    assert_frame_equal(parts, model_of("gru").score(FRESH), abs_tol=1e-6)


def test_the_false_alarm_budget_holds_on_sequences():
    model = make_detector("gru", false_alarm_rate=0.05, **SMALL).fit(*flows(0)).model_
    alarms = model.score(FRESH)["alarm"].to_numpy()
    assert alarms[FRESH_LABELS == "normal"].mean() < 0.1 < 0.9 < alarms[FRESH_LABELS == "attack"].mean()


def test_rows_without_hosts_are_refused_but_can_be_explained():
    with pytest.raises(DataError, match="lacks src_ip"):
        model_of("rnn").score(FRESH.drop("src_ip"))
    assert {each.column for each in drivers(model_of("rnn"), FRESH[:8, ["size"]])} <= {"size"}


def test_shuffled_rows_are_read_alone_with_a_note():
    frame, labels = flows(0)
    model = make_detector("rnn", epochs=1).fit(frame.sample(fraction=1, shuffle=True, seed=0), labels).model_
    assert model.history == 0
    assert "not in order of time" in model.about["notes"][0]


def as_table(frame, labels, path):
    frame.rename({"src_ip": "Source IP", "start": "Timestamp"}).with_columns(label=labels).write_csv(path)


def as_zeek_log(frame, labels, path):
    ends = {"id.orig_h": "src_ip", "id.orig_p": 40000, "id.resp_h": pl.lit("10.9.9.9"), "id.resp_p": 80}
    frame.select(
        ts=pl.col("start").dt.epoch("s").cast(pl.Float64),
        uid=pl.lit("C"),
        **ends,
        proto=pl.lit("tcp"),
        conn_state=pl.lit("SF"),
        orig_ip_bytes=pl.col("size").cast(pl.Int64),
        label=pl.Series(np.where(labels == "attack", "Malicious", "Benign")),
    ).write_ndjson(path)


@pytest.mark.parametrize("write", [as_table, as_zeek_log])
def test_hosts_and_times_come_from_the_files(write, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(redshank_command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr

    train, test, model, scores = (tmp_path / name for name in ("train", "test", "model", "scores.csv"))
    write(*flows(0), train)
    write(*flows(1), test)
    options = ["--detector", "gru", *(f"--set={key}={value}" for key, value in SMALL.items())]
    run("train", train, "-o", model, *options)
    run("score", model, test, "-o", scores)
    assert ranking(pl.read_csv(scores)) > 0.98
    run("evaluate", "--train", train, "--test", test, "--format", "json", "-o", tmp_path / "outcome", *options)
    outcome = json.loads((tmp_path / "outcome").read_text())
    assert outcome["results"][0]["metrics"]["accuracy"]["value"] > 0.95
