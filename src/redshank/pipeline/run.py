"""One pass over some inputs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import TypedDict, Unpack

import polars as pl

from redshank.schema.errors import UsageError
from redshank.schema.ledger import Ledger
from redshank.schema.protocols import ARP
from redshank.schema.settings import Settings
from redshank.schema.span import Span
from redshank.schema.tables import CLOCKS, Batch, Table
from redshank.sources.formats import read_inputs
from redshank.sources.inputs import Input, Location, find_inputs
from redshank.sources.reading import Reading


class RunOptions(TypedDict, total=False):
    """What the command line and the Python interface both take."""

    config: Location | None
    settings: Settings | None
    home_net: str | Iterable[str] | None
    since: str | datetime | None
    until: str | datetime | None
    netflow: bool


def start_run(locations: Iterable[Location], **options: Unpack[RunOptions]) -> "Run":
    if unknown := options.keys() - RunOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    settings = options.get("settings") or Settings()
    if config := options.get("config"):
        from redshank.schema.settings_file import load_settings

        settings = load_settings(Path(config))
    settings = replace(settings, home_networks=several(options.get("home_net") or ()) or settings.home_networks)
    span = Span.parse(options.get("since"), options.get("until"), settings.time_zone)
    return Run(locations, settings, span, bool(options.get("netflow")))


def several(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(names.split(",") if isinstance(names, str) else names)


class Run:
    """Setting `stop` ends the inputs early; what was read until then is dealt with in full."""

    def __init__(
        self, locations: Iterable[Location], settings: Settings, span: Span | None = None, netflow: bool = False
    ) -> None:
        self.settings, self.span, self.ledger, self.stop = settings, span or Span(), Ledger(), Event()
        self._netflow = netflow
        self.inputs = find_inputs(locations, self.stop)
        if not self.inputs:
            raise UsageError("no input was given")

    def batches(self, details: bool = False, packets: bool = False) -> Iterator[Batch]:
        try:
            yield from self.read(self.inputs, details, packets=packets)
        finally:
            self.stop.set()  # frees a thread that still waits on a pipe

    def read(
        self, inputs: Sequence[Input], details: bool = False, lines: bool = False, packets: bool = False
    ) -> Iterator[Batch]:
        """Some of the inputs, merged by time."""
        reading = Reading(self.settings, self.ledger, details, self._netflow, self.span, lines, packets)
        for batch in read_inputs(inputs, reading):
            if self.span.is_narrow:
                batch = {table: self._narrow(table, rows) for table, rows in batch.items()}
            if "flows" in batch:
                self._count(batch["flows"])
            yield batch
        self.ledger.interrupted = self.stop.is_set()

    def _narrow(self, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
        """A logged flow cannot be cut, so it is kept whole if any of it lies within the span."""
        first = "start" if table == "flows" else CLOCKS[table]
        kept = rows.filter(pl.col(CLOCKS[table]) >= self.span.since, pl.col(first) < self.span.until)
        if table == "flows":
            self.ledger.flows_outside += len(rows) - len(kept)
        return kept

    def _count(self, flows: pl.DataFrame) -> None:
        count, start, end = flows.select(pl.col("proto").ne_missing(ARP).sum(), pl.min("start"), pl.max("end")).row(0)
        if start is not None:
            ledger = self.ledger
            ledger.flows += count
            ledger.start, ledger.end = min(start, ledger.start or start), max(end, ledger.end or end)
