"""An audit log to calls and to incidents, beside Polars merely splitting it into lines."""

import sys
from collections.abc import Iterator
from pathlib import Path

from redshank.lab.simulator.audit import server_log

from .. import tools
from ..measure import STDERR, Command, Comparison

_REQUESTS = 111_000  # of 9 calls on average, and two lines to a call
_READ = """
import sys, threading
from redshank.sources.calls import read_calls
from redshank.sources.inputs import find_inputs
print(sum(map(len, read_calls(find_inputs(sys.argv[1:], threading.Event())))))
"""


def comparisons(folder: Path) -> Iterator[Comparison]:
    if not (log := folder / "audit.log").exists():
        with (unfinished := log.with_suffix(".part")).open("w") as file:
            file.writelines(server_log("web1", 86_400, _REQUESTS))
        unfinished.rename(log)
    lines = "import sys, polars; print(polars.read_lines(sys.argv[1]).shape)"
    commands = [
        tools.redshank("`redshank analyze`", "analyze", log, "--format", "json", output=STDERR),
        Command("redshank", "`read_calls`", [sys.executable, "-c", _READ, log]),
        Command("polars", "Polars, lines only", [sys.executable, "-c", lines, log]),
    ]
    yield Comparison("auditd: 2 million lines, half of them calls", commands, [log])
