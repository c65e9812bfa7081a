"""Traffic as rows to learn from: with the Pisa features, or labelled by files, or both."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from redshank.features.flows import flow_features
from redshank.features.pisa import PISA_FEATURES
from redshank.pipeline.run import Run
from redshank.pipeline.sampling import MOST_FLOWS, Reservoir
from redshank.schema.dataset import ENDS
from redshank.schema.errors import FileError
from redshank.schema.wording import listed, period
from redshank.sources.labels import read_labels
from redshank.sources.labels.matching import Labels
from redshank.sources.labels.rules import NORMAL
from redshank.sources.reading import Reading

_MOST_LABELLED = 3_000_000


@dataclass(frozen=True)
class TrafficRows:
    """Without `features`, captures get those that `preset` was made for."""

    features: str | None = None
    labels: Sequence[Path] = ()
    preset: object = None
    seed: int = 0

    def is_pisa(self, has_captures: bool) -> bool:
        return self.features == "pisa" if self.features else has_captures and str(self.preset).startswith("pisa")


def pisa_numbers(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(pl.col(PISA_FEATURES).cast(pl.Float64))


def learning_rows(
    run: Run, flows: Iterable[pl.DataFrame], wanted: TrafficRows, is_pisa: bool, for_testing: bool
) -> pl.DataFrame:
    """The features, `start` and any `label`, of all the flows or of a random sample. Label files are read first."""
    labels = read_labels(wanted.labels, Reading(run.settings, run.ledger)) if wanted.labels else None
    sample = Reservoir(_MOST_LABELLED if labels else MOST_FLOWS, wanted.seed)
    for part in flows:
        sample.add(part)
    if (rows := sample.rows()).is_empty():
        return rows
    if sample.seen > sample.most:
        run.ledger.note(f"a random {sample.most:,} of the {sample.seen:,} flows were kept")
    table = pisa_numbers(rows) if is_pisa else flow_features(rows).hstack(rows.select(ENDS))
    table = table.with_columns(rows["start"])
    if labels is None:
        return table
    table = table.with_columns(labels.of(rows, is_pisa, run.ledger)).drop_nulls("label")
    if (table["label"] == NORMAL).all():
        _complain(run, labels, is_fatal=table.is_empty() or not for_testing)
    run.ledger.accounts.extend(labels.accounts)
    return table


def _complain(run: Run, labels: Labels, is_fatal: bool) -> None:
    """Test traffic may well hold no attack."""
    start, end = run.ledger.start, run.ledger.end
    when = f", which is of {period(start, end)}" if start and end else ""
    cause = f"no attack in it matches the traffic{when}; check the addresses, the dates and the time zone"
    if is_fatal:
        raise FileError(listed([account.name for account in labels.accounts]), cause)
    labels.accounts[0].warn(cause)
