import json
import shlex
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import redshank
from redshank.cli.tune import _space, tune
from redshank.learn.search_space import Range
from redshank.schema.errors import UsageError
from tests.support.experiments import three_attacks


@pytest.fixture
def table(tmp_path):
    dataset, path = three_attacks(), tmp_path / "it's $(rows).csv"
    dataset.features.with_columns(kind=dataset.labels).write_csv(path)
    return path


def test_the_printed_command_trains_the_model_that_tune_wrote(cli, table, tmp_path):
    model = tmp_path / "best.model"
    shared = "--detector", "isolation-forest", "--label", "kind", "--seed", 3, "--set", "n_estimators=1"
    done = cli("tune", table, *shared, "--search", "max_samples=0,2,16,64", "--folds", 2, "--model", model)
    for expected in ("K-fold, 2 splits", "5 trials on a grid", "1 (defaults)", "Trial 2 failed", "optimistic"):
        assert expected in done.stdout
    written = redshank.load_model(model)
    model.unlink()
    assert cli(*shlex.split(done.stdout.splitlines()[-1])[1:]).returncode == 0
    assert redshank.load_model(model).about == written.about
    assert written.about["settings"]["max_samples"] != 256


def test_ctrl_c_keeps_the_finished_trials(table, tmp_path):
    options = "--label kind --detector mlp --search units=200..900 --trials 500 --format json --model best.model"
    command = [sys.executable, "-m", "redshank", "tune", table, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        next(line for line in process.stderr if line.startswith("Trial 2"))
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        document = json.loads(process.stdout.read(), parse_constant=pytest.fail)
    assert (process.returncode, document["ending"]) == (130, "interrupted")
    assert {trial["number"] for trial in document["trials"]} >= {1, 2}
    assert not any(trial["failure"] for trial in document["trials"])
    assert not (tmp_path / "best.model").exists()


def test_lists_tuples_and_ranges_are_read():
    assert _space(("filters=16,[16, 32],[64,128]", "learning-rate=1e-4..0.1", "mode=fast, null,true")) == {
        "filters": [16, [16, 32], [64, 128]],
        "learning_rate": Range(0.0001, 0.1),
        "mode": ["fast", None, True],
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--search trees=a..b", "two numbers"),
        ("--search trees=1,2 --set trees=3", "both --set and --search"),
        ("--search random_state=1,2", "with --seed"),
        ("--detector knn --set neighbours=3", "left to search"),
        ("--detector hough", "does not learn from labelled rows"),
        ("--protocol unseen --metric macro_recall", "cannot be named"),
    ],
)
def test_wrong_usage_is_refused_before_any_data_is_read(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        CliRunner().invoke(tune, ["missing.csv", *arguments.split()], catch_exceptions=False)
