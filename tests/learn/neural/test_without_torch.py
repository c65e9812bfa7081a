import json
import os
import subprocess
import sys

import pytest

from tests.support.hiding import HIDING


@pytest.fixture
def bare(cli, tmp_path):
    """The command, in a Python that finds no PyTorch."""
    (tmp_path / "sitecustomize.py").write_text(HIDING)
    return lambda *arguments: cli(*arguments, env={"PYTHONPATH": str(tmp_path)}, cwd=tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        "train absent.csv -o model --detector gru",
        "evaluate --train absent.csv --detector mlp --set preset=pisa-binary",
    ],
)
def test_training_says_what_to_install_before_it_reads(bare, arguments):
    done = bare(*arguments.split())
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "pip install '.[deep]'" in line


def test_the_networks_are_still_listed(bare):
    assert "cnn" in {json.loads(line)["name"] for line in bare("detectors", "--format", "json").stdout.splitlines()}


def test_the_other_estimators_can_be_imported_and_fitted(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDING)
    code = "from redshank.learn import *\nprint('Cnn' in dir(), Perceptron().fit([[0], [1]], [0, 1]).predict([[1]]))"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.stdout == "False [1]\n", done.stderr
