"""The account of a run: what was read, what was skipped and why, and what the user should know."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

_LINES_KEPT = 5
NOT_NEEDED = "not needed: "
"""Starts the reason to skip a sound record that holds nothing for Redshank, as opposed to a bad one."""


@dataclass
class Account:
    """One input. Its records are either used or skipped."""

    name: str
    format: str = ""
    unit: str = "records"
    size: int | None = None  # in bytes as stored, where that is known
    position: int = 0
    read: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)  # about records that were used all the same
    first_lines: dict[str, list[int]] = field(default_factory=dict)  # of those skipped, by reason
    warnings: list[str] = field(default_factory=list)
    gaps: deque[Sequence[int]] | None = None  # if set, gets the number of every line that is skipped

    @property
    def used(self) -> int:
        return self.read - self.skipped.total()

    def skip_lines(self, reason: str, numbers: Sequence[int]) -> None:
        """Count lines, numbered from 1, that were read but cannot be used."""
        if len(numbers):
            self.skipped[reason] += len(numbers)
            if self.gaps is not None:
                self.gaps.append(numbers)
            self.first_lines[reason] = sorted([*self.first_lines.get(reason, ()), *numbers[:_LINES_KEPT]])[:_LINES_KEPT]

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


class Spending(NamedTuple):
    """Of the budget of false incidents."""

    incidents: int  # that rest on anomalies alone
    seconds: float
    per_week: float  # allowed


@dataclass
class Ledger:
    """A whole run."""

    accounts: list[Account] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # files in a folder that are no kind of input
    interrupted: bool = False
    tables_only: bool = False  # no input was read as traffic, so there are no flows to speak of
    flows: int = 0
    calls: int = 0
    flows_outside: int = 0  # of the times asked for
    start: datetime | None = None
    end: datetime | None = None
    home: str = ""
    spending: Spending | None = None  # once anomalies have been judged
    losses: Counter[str] = field(default_factory=Counter)  # what a ceiling on memory cost
    unusable_rules: list[str] = field(default_factory=list)  # each with its file, line and reason
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
