"""The talk's own protocol, on MAWI's daily captures and MAWILab's labels."""

from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from threading import Event
from typing import NamedTuple

import polars as pl

from redshank.features.pisa import pisa_rows
from redshank.lab.studies.pisa.material import SEED, Material, as_dataset, labelled
from redshank.pipeline.run import Run, start_run
from redshank.pipeline.sampling import Reservoir
from redshank.schema.wording import counted
from redshank.sources.formats import is_capture
from redshank.sources.inputs import find_inputs
from redshank.sources.labels import mawilab, read_labels
from redshank.sources.reading import Reading

_TRAINING_DAYS, _TRAINING_SECONDS, _TALKS_DAYS = 2, 400, 5
_MOST_ROWS = 1_000_000  # of a day, on either side


class Day(NamedTuple):
    captures: list[Path]
    labels: list[Path]


def find_days(folder: Path) -> dict[date, Day]:
    """The days that have both a capture and labels, paired by the dates in their names."""
    days: dict[date, Day] = {}
    for source in find_inputs([folder], Event()):
        if source.path and (named := mawilab.day_in(source.path.name)):
            day = days.setdefault(named, Day([], []))
            if is_capture(source):
                day.captures.append(source.path)
            elif mawilab.layout_of(source.head):
                day.labels.append(source.path)
    return {named: day for named, day in sorted(days.items()) if day.captures and day.labels}


def mawi_material(days: Mapping[date, Day]) -> Material:
    train, test, warnings = [], [], []
    for number, (named, day) in enumerate(days.items()):
        run = start_run(day.captures)
        labels = read_labels(day.labels, Reading(run.settings, run.ledger))
        early, late = _parted(run, _TRAINING_SECONDS if number < _TRAINING_DAYS else 0)
        train.append(labelled(early, labels, run))
        test.append(labelled(late, labels, run))
        warnings += [f"{each.name}: {text}" for each in run.ledger.accounts + labels.accounts for text in each.warnings]
        warnings += [f"{named}: {count:,} {loss}" for loss, count in run.ledger.losses.items()]
    first = f"the first {_TRAINING_SECONDS} s of the first {counted(min(len(days), _TRAINING_DAYS), 'day')}"
    differences = [
        f"The talk used {_TALKS_DAYS} days of July 2018. Here: {len(days)}, from {min(days)} to {max(days)}.",
        f"At most {_MOST_ROWS:,} rows of a day are drawn at random for training, and as many for testing.",
        "Flows that MAWILab marks suspicious count as attacks. The talk does not say how it took them.",
    ]
    protocol = f"MAWI captures with MAWILab labels. Train on {first}, and test on all the rest."
    return Material(
        as_dataset(first, train), as_dataset(f"what follows {first}", test), protocol, differences, warnings
    )


def _parted(run: Run, seconds: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Samples of the bins that begin within so many seconds, and of the others."""
    early, late, cut = Reservoir(_MOST_ROWS, SEED), Reservoir(_MOST_ROWS, SEED), None
    for rows in filter(len, pisa_rows(run.batches(bins="only"))):
        cut = cut or rows["bin"][0] + timedelta(seconds=seconds)
        early.add(rows.filter(pl.col("bin") < cut))
        late.add(rows.filter(pl.col("bin") >= cut))
    return early.rows(), late.rows()
