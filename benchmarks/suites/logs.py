"""Large flow logs to incidents, each beside Polars merely reading the file."""

import sys
from collections.abc import Iterator
from pathlib import Path

from .. import tools
from ..measure import STDERR, Command, Comparison
from ..zeek_logs import conn_log

_BARE_READS = {
    "TSV": (".log", r"read_csv(sys.argv[1], has_header=False, separator='\t', skip_lines=3, null_values='-')"),
    "JSON": (".json", "read_ndjson(sys.argv[1])"),
}


def comparisons(folder: Path) -> Iterator[Comparison]:
    for name, (suffix, read) in _BARE_READS.items():
        log = conn_log(folder, suffix)
        script = f"import sys, polars; print(polars.{read}.shape)"
        commands = [
            tools.redshank("`redshank analyze`", "analyze", log, "--format", "json", output=STDERR),
            Command("polars", "Polars, reading only", [sys.executable, "-c", script, log]),
        ]
        yield Comparison(f"Zeek {name}: 5 million flows", commands, [log])
