"""Sets of records to a table with a column for each field that their templates hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from redshank.native.jit import Array, Bytes
from redshank.sources.netflow.templates import Template
from redshank.sources.netflow.unpacking import ABSENT, IGNORED, unpack


class Fields(NamedTuple):
    table: pl.DataFrame
    counts: Array  # of records, by set
    cut: int  # records that overran their set


def read_fields(data: Bytes, sets: Array, templates: Sequence[Template], chosen: Array, most_rows: int) -> Fields:
    """`chosen` is each set's place in `templates`. Records beyond `most_rows` are only counted."""
    names = list(dict.fromkeys(name for template in templates for _, name in template.steps if name))
    places = {None: IGNORED} | {name: place for place, name in enumerate(names)}
    steps = np.array([(size, places[name]) for template in templates for size, name in template.steps], np.int64)
    ends = np.cumsum([0, *(len(template.steps) for template in templates)])
    plans = np.column_stack([ends[:-1], ends[1:], [template.shortest for template in templates]])[chosen]
    columns = np.full((len(names), min(most_rows, (sets["size"] // plans[:, 2]).sum())), ABSENT)
    counts = np.zeros(len(sets), np.int64)
    cut = unpack(data, sets, plans, steps, columns, counts)
    table = pl.DataFrame(dict(zip(names, columns[:, : counts.sum()], strict=True)))
    return Fields(table.with_columns(pl.all().replace(ABSENT, None)) if len(templates) > 1 else table, counts, cut)
