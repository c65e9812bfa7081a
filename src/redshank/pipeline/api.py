"""The functions that `import redshank` offers."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Unpack

import polars as pl

from redshank.pipeline.analysis import ModelSource, find_incidents
from redshank.pipeline.export import collect_table, flow_table
from redshank.pipeline.run import Run, RunOptions, several, start_run
from redshank.schema.errors import RedshankError
from redshank.schema.findings import Evidence, Incident
from redshank.schema.ledger import NOT_NEEDED
from redshank.schema.portrait import Portrait
from redshank.schema.settings import Settings
from redshank.sources.inputs import Location

__all__ = [
    "Evidence",
    "Incident",
    "Portrait",
    "RedshankError",
    "Settings",
    "analyze",
    "explain",
    "read_dns",
    "read_flows",
    "read_table",
]
Inputs = Location | Iterable[Location]


def analyze(
    *inputs: Inputs,
    only: str | Iterable[str] = (),
    leads: bool = False,
    model: ModelSource = None,
    rules: Inputs = (),
    **options: Unpack[RunOptions],
) -> list[Incident]:
    """The incidents in some files or folders, most urgent first. The options are those of `redshank analyze`."""
    with _running(inputs, options) as run:
        return find_incidents(run, several(only), leads, model, _locations(rules))


def explain(
    host: str,
    /,
    *inputs: Inputs,
    only: str | Iterable[str] = (),
    model: ModelSource = None,
    rules: Inputs = (),
    **options: Unpack[RunOptions],
) -> Portrait:
    """A host's profile, and why `analyze` with the same options does or does not flag it."""
    from redshank.pipeline.explaining import portray

    with _running(inputs, options) as run:
        return portray(run, str(host), several(only), model, _locations(rules))


def read_flows(
    *inputs: Inputs, features: str = "core", community_id: bool = False, **options: Unpack[RunOptions]
) -> pl.DataFrame:
    """The flows of some files or folders in order of their start, with the columns of a flow file."""
    with _running(inputs, options) as run:
        return collect_table(run, flow_table(features), community_id).sort("start", maintain_order=True)


def read_dns(*inputs: Inputs, community_id: bool = False, **options: Unpack[RunOptions]) -> pl.DataFrame:
    """Every DNS query in some files or folders, in order of time."""
    with _running(inputs, options) as run:
        return collect_table(run, "dns", community_id).sort("time", maintain_order=True)


def read_table(
    *inputs: Inputs, label: str | None = None, normal: str | None = None, **options: Unpack[RunOptions]
) -> pl.DataFrame:
    """What `redshank train` would learn from: the features, and last the column `label` if there are labels."""
    from redshank.pipeline.datasets import load_dataset

    with _running(inputs, options) as run:
        dataset = load_dataset(run, label, normal)
    return dataset.features if dataset.labels is None else dataset.features.with_columns(label=dataset.labels)


def _locations(given: Inputs) -> list[Location]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


@contextmanager
def _running(inputs: Iterable[Inputs], options: RunOptions) -> Iterator[Run]:
    """What the command line would say in its summary about damaged input becomes a warning."""
    run = start_run([location for group in inputs for location in _locations(group)], **options)
    yield run
    for text in run.ledger.unusable_rules:
        warnings.warn(f"rule not used: {text}", stacklevel=4)
    for account in run.ledger.accounts:
        bad_lines = [
            f"{account.skipped[reason]:,} skipped, first at line {lines[0]}: {reason}"
            for reason, lines in account.first_lines.items()
            if not reason.startswith(NOT_NEEDED)
        ]
        for text in account.warnings + bad_lines:
            warnings.warn(f"{account.name}: {text}", stacklevel=4)
