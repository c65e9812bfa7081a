"""Finds files of rules, tells their kinds by content, and accounts for every rule that cannot be used."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from threading import Event
from typing import NamedTuple

import polars as pl

from redshank.detect.registry import Factory
from redshank.schema.errors import FileError, RedshankError
from redshank.schema.ledger import Ledger
from redshank.schema.tables import Batch, Table
from redshank.schema.wording import counted, listed, printable
from redshank.sources.inputs import Input, Location, find_inputs
from redshank.sources.reading import Reading

KINDS = {
    "sigma": "Sigma rules",
    "suricata": "Suricata rules",
    "indicators": "indicators",
}
"""Modules beside this one, in the order in which they are offered a file. Each has two functions, and imports its
libraries only in the second:

- `recognises(head: bytes) -> bool`
- `load(files: Sequence[Input], unusable: list[Unusable]) -> RuleSet`, which is given all the files of its kind
"""


class Unusable(NamedTuple):
    """A rule that cannot be used or, without a line, a whole file."""

    file: str
    line: int | None
    reason: str
    rules: int = 1  # more where it stands for later lines too, so that a listing stays short

    def __str__(self) -> str:
        return printable(f"{self.file}{f':{self.line}' if self.line else ''}: {self.reason}")


class NothingToMatchError(FileError):
    """A kind of rule can see none of the inputs."""


class RuleSet:
    """The usable rules of one kind. It raises alerts from panes in `match`, or from elsewhere in `feed`."""

    noun = "rule"
    count = 0
    tables: tuple[Table, ...] = ()
    needs_details = False
    titles: Mapping[int, str] = {}
    """By `signature_id`: what a back-test lists even if it never matched."""

    def detectors(self) -> list[Factory]:
        """Its own, where alerts cannot say enough. `match` then serves back-tests alone."""
        return []

    def match(self, table: Table, pane: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The alerts for a pane of one of `tables`, with the columns of `ALERTS`. A rule's are all in one frame."""
        return iter(())

    def feed(self, batches: Iterator[Batch], inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
        """The same batches, with any alerts of its own in their table `alerts`."""
        return batches

    def caveats(self) -> list[str]:
        """Once the input has ended: what could not be checked on it."""
        return []


class Rules(NamedTuple):
    sets: list[RuleSet]
    unusable: list[Unusable]

    @property
    def needs_details(self) -> bool:
        return any(each.needs_details for each in self.sets)

    @property
    def needs_requests(self) -> bool:
        return any("requests" in each.tables for each in self.sets)

    def feed(self, batches: Iterator[Batch], inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
        for each in self.sets:
            try:
                batches = each.feed(batches, inputs, reading)
            except NothingToMatchError as error:
                if len(self.sets) == 1:
                    raise
                reading.ledger.unusable_rules.append(f"{counted(each.count, each.noun)}, on {error}")
        return batches

    def __str__(self) -> str:
        usable = listed([counted(each.count, each.noun) for each in self.sets], most=len(KINDS)) or "no rules"
        unused = sum(each.rules for each in self.unusable)
        return f"{usable} loaded" + (f"; {unused:,} cannot be used" if unused else "")


def find_rules(locations: Iterable[Location]) -> list[Input]:
    return find_inputs(locations, Event())


def read_rules(files: Sequence[Input]) -> Rules:
    modules = [import_module(f"{__package__}.{name}") for name in KINDS]
    by_kind, unusable = {module: list[Input]() for module in modules}, list[Unusable]()
    for file in files:
        if module := next((each for each in modules if each.recognises(file.held().head)), None):
            by_kind[module].append(file)
        else:
            unusable.append(Unusable(file.account.name, None, f"it holds none of: {', '.join(KINDS.values())}"))
    sets = [module.load(own, unusable) for module, own in by_kind.items() if own]
    for file in files:
        unusable += [Unusable(file.account.name, None, warning) for warning in file.account.warnings]
    return Rules([each for each in sets if each.count], sorted(unusable, key=lambda each: (each.file, each.line or 0)))


def load_rules(locations: Sequence[Location], ledger: Ledger) -> Rules:
    """For a run, whose summary names each rule that cannot be used."""
    rules = read_rules(find_rules(locations))
    if not rules.sets and not rules.unusable:
        raise FileError(locations[0], "it holds no rules")
    if not rules.sets:
        rest = f" (`redshank rules check` lists {len(rules.unusable) - 1:,} more)" if rules.unusable[1:] else ""
        raise RedshankError(f"no rule can be used: {rules.unusable[0]}{rest}")
    ledger.note(str(rules))
    ledger.unusable_rules += map(str, rules.unusable)
    return rules
