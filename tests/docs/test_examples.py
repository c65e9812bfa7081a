"""Runs each page's `sh` and `python` blocks in order, and loads its `toml` blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from redshank.cli import redshank
from redshank.schema.settings_file import load_settings
from tests.support import manual

RUNNABLE, OTHERS = ("sh", "python", "toml"), ("console", "text", "yaml", "json", "csv")
NEEDS_A_SHELL = re.compile(r"[$|&;<>`~]")


def run_sh(script):
    """Plain calls of redshank stay in this process, which saves loading its libraries for each."""
    lines = [line for line in manual.lines(script) if line]
    if any(not line.startswith("redshank ") or NEEDS_A_SHELL.search(line.partition(" #")[0]) for line in lines):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        shell = ["bash", "-euxo", "pipefail", "-c", script]
        subprocess.run(shell, env=os.environ | {"PATH": path}, stdin=subprocess.DEVNULL, timeout=300, check=True)
        return
    for line in lines:
        [[_, *arguments]] = manual.commands(line)
        print("+", line)
        result = CliRunner().invoke(redshank, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output


def run_python(script):
    exec(script, {"__name__": "__main__"})


def load_toml(text):
    Path("settings.toml").write_text(text)
    load_settings(Path("settings.toml"))


@pytest.mark.parametrize("page", [name for name, path in manual.PAGES.items() if manual.blocks(path, *RUNNABLE)])
def test_the_examples_work(page, scratch, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # commands take over Ctrl-C
    for block in manual.blocks(manual.PAGES[page], *RUNNABLE):
        with threadpool_limits(1):  # idle threads spin, which the real command also prevents
            {"sh": run_sh, "python": run_python, "toml": load_toml}[block.info](block.content)


@pytest.mark.parametrize("page", manual.PAGES)
def test_no_block_escapes_by_its_language(page):
    assert {block.info for block in manual.blocks(manual.PAGES[page])} <= {*RUNNABLE, *OTHERS}
