"""What the study trains and tests on, whether it is MAWI's traffic or a stand-in."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from redshank.pipeline.run import Run
from redshank.pipeline.traffic_rows import pisa_numbers
from redshank.schema.dataset import Dataset
from redshank.schema.errors import DataError
from redshank.sources.labels.matching import Labels
from redshank.sources.labels.rules import NORMAL

SEED = 0


class Material(NamedTuple):
    train: Dataset
    test: Dataset
    protocol: str
    differences: Sequence[str]
    warnings: Sequence[str] = ()


def labelled(rows: pl.DataFrame, labels: Labels, run: Run) -> pl.DataFrame:
    if rows.is_empty():
        return pl.DataFrame()
    return pisa_numbers(rows).with_columns(labels.of(rows, True, run.ledger)).drop_nulls("label")


def as_dataset(name: str, parts: Sequence[pl.DataFrame]) -> Dataset:
    if not (parts := [part for part in parts if len(part)]):
        raise DataError(f"no flows are left for {name}")
    rows = pl.concat(parts)
    return Dataset(name, "pcap", rows.drop("label"), rows["label"], NORMAL)
