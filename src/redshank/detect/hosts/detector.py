"""What the detectors of system calls share."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, ClassVar

import polars as pl

from redshank.detect.detector import Detector, Finding
from redshank.detect.site import Site
from redshank.schema.findings import Evidence, Kind, Process, Traffic
from redshank.schema.settings import Settings
from redshank.schema.tables import Table

ABOUT = ("host", "origin", "pid", "program", "path", "user")
"""The columns that a finding takes from a call. It also has `start`, `end`, `ratio` and `example`, which names it."""
SHOWN_CALLS = 24


class HostDetector(Detector):
    table: ClassVar[Table] = "calls"
    grouped_by = "host"

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._forgotten = 0

    @property
    def kind(self) -> Kind:
        return "unusual_process"

    @property
    def evicted(self) -> int:
        return self._forgotten

    def bounded(self, rows: pl.DataFrame, most: int | None = None) -> pl.DataFrame:
        """Of state that has its most recent rows last."""
        most = most or self.settings.windows.max_state_rows
        self._forgotten += max(0, len(rows) - most)
        return rows.tail(most)

    def evidence(self, finding: Finding, **particulars: Any) -> Evidence:
        """A log that names no host stands for it."""
        party = finding["host"] or finding["origin"]
        about = {name: finding.get(name) for name in ("host", "program", "path", "pid", "user")}
        usual: dict[str, Any] = {
            "kind": self.kind,
            "detector": self.name,
            "sources": (party,),
            "targets": (),
            "source_count": 1,
            "target_count": 0,
            "start": finding["start"],
            "end": finding["end"],
            "techniques": (),
            "traffic": Traffic(()),
            "subject": f"{party} {finding['example']}",
            "actor": party,
            "direction": "internal",
            "strength": finding["ratio"] / (1 + finding["ratio"]),
            "process": Process(**about, calls=tuple(finding.get("run") or ())),
        }
        return Evidence(**usual | particulars)


def process_name() -> pl.Expr:
    """An `example`, which tells a finding from others of its host and time."""
    return pl.concat_str("program", "pid", separator=" ", ignore_nulls=True)


def process_phrase(finding: Finding) -> str:
    """`/usr/sbin/sshd, process 71, login user ann`."""
    parts = {"": finding["path"], "process ": finding["pid"], "login user ": finding["user"]}
    return ", ".join(f"{label}{value}" for label, value in parts.items() if value is not None) or "this trace"


def run_phrase(calls: Sequence[str]) -> str:
    """`openat, read x3, close`."""
    counts = ((call, len(list(repeats))) for call, repeats in groupby(calls))
    return ", ".join(call if count == 1 else f"{call} x{count}" for call, count in counts)
