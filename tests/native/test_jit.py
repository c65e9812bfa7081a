import os
import subprocess
import sys

import pytest

PROGRAM = """
import logging
from redshank.native.jit import kernel
from constant import constant

@kernel
def answer():
    return constant()

logging.getLogger("redshank").info(answer())
"""
HELPER = """
import logging
from redshank.native.jit import helper

logging.basicConfig(level=logging.INFO, format="%(message)s")

@helper
def constant():
    return {}
"""


@pytest.fixture
def run(tmp_path):
    """Run a kernel whose helper, in another file, returns `value`. Gives the lines logged."""

    def run(value, cache=tmp_path / "cache"):
        (tmp_path / "program.py").write_text(PROGRAM)
        (tmp_path / "constant.py").write_text(HELPER.format(value))
        command, environment = [sys.executable, "-B", tmp_path / "program.py"], {"REDSHANK_CACHE_DIR": str(cache)}
        result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
        return result.stderr.splitlines()

    return run


def test_compilation_is_announced_and_cached_until_a_helper_changes(run):
    announcement, answer = run(1)
    assert announcement.startswith("Compiling for this machine") and answer == "1"
    assert run(1) == ["1"]
    assert run(2) == [announcement, "2"]


def test_the_cache_is_private_and_is_not_loaded_once_others_can_write_to_it(run, tmp_path):
    run(1)
    (folder,) = (tmp_path / "cache").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert run(1)[0].startswith("Compiling on every run")


def test_kernels_run_without_anywhere_to_cache_them(run, tmp_path):
    announcement, answer = run(1, cache=tmp_path / "program.py" / "cache")
    assert "REDSHANK_CACHE_DIR" in announcement and answer == "1"
