"""The functions that `import redshank` offers."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from redshank.pipeline.analysis import find_incidents
from redshank.pipeline.export import collect_table
from redshank.pipeline.run import Run
from redshank.schema.errors import RedshankError
from redshank.schema.findings import Evidence, Incident
from redshank.schema.settings import Settings
from redshank.sources.inputs import Location

__all__ = ["Evidence", "Incident", "RedshankError", "Settings", "analyze", "read_dns", "read_flows"]
Inputs = Location | Iterable[Location]


def analyze(
    *inputs: Inputs,
    home_net: str | Iterable[str] = (),
    only: str | Iterable[str] = (),
    leads: bool = False,
    settings: Settings | None = None,
) -> list[Incident]:
    """The incidents in some files or folders, most urgent first. The options are those of `redshank analyze`."""
    settings = settings or Settings()
    settings = replace(settings, home_networks=_several(home_net) or settings.home_networks)
    with _running(inputs, settings) as run:
        return find_incidents(run, _several(only), leads)


def read_flows(*inputs: Inputs, community_id: bool = False, settings: Settings | None = None) -> pl.DataFrame:
    """The flows of some files or folders in order of their start, with the columns of a flow file."""
    with _running(inputs, settings or Settings()) as run:
        return collect_table(run, "flows", community_id).sort("start", maintain_order=True)


def read_dns(*inputs: Inputs, community_id: bool = False, settings: Settings | None = None) -> pl.DataFrame:
    """Every DNS query in some files or folders, in order of time."""
    with _running(inputs, settings or Settings()) as run:
        return collect_table(run, "dns", community_id).sort("time", maintain_order=True)


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(names.split(",") if isinstance(names, str) else names)


@contextmanager
def _running(inputs: Iterable[Inputs], settings: Settings) -> Iterator[Run]:
    """What the command line would say in its summary about damaged input becomes a warning."""
    groups = ([each] if isinstance(each, str | os.PathLike) else each for each in inputs)
    run = Run([location for group in groups for location in group], settings)
    yield run
    for account in run.ledger.accounts:
        for text in account.warnings:
            warnings.warn(f"{account.name}: {text}", stacklevel=4)
