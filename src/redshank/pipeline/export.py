"""From inputs to the public flow and DNS tables."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from redshank.features.pisa import with_pisa_features
from redshank.pipeline.run import Run
from redshank.respond.flow_files import publish, table_writer
from redshank.schema.errors import UsageError
from redshank.schema.tables import BINS, DNS, FLOW_DETAILS, FLOWS, Batch, Table, empty
from redshank.schema.wording import suggestion
from redshank.sources.ahead import ahead

_COLUMNS = {"flows": {**FLOWS, **FLOW_DETAILS}, "dns": DNS}
_FEATURE_SETS: dict[str, Table] = {"core": "flows", "kdd": "features", "pisa": "bins"}
_UNDER_PISA_NAMES = ("src_port", "dst_port", "proto")


def flow_table(features: str) -> Table:
    """The table that holds the flows with this set of columns."""
    if features not in _FEATURE_SETS:
        raise UsageError(f"there is no set of features {features!r}{suggestion(features, _FEATURE_SETS)}")
    return _FEATURE_SETS[features]


def collect_table(run: Run, table: Table, community_id: bool) -> pl.DataFrame:
    frames = [batch[table] for batch in _batches(run, [table]) if table in batch]
    return _public(table, pl.concat([_no_rows(table), *frames]), community_id)


def write_tables(run: Run, paths: dict[Table, Path], community_id: bool) -> None:
    with ExitStack() as stack:
        writers = {
            table: stack.enter_context(table_writer(path, _public(table, _no_rows(table), community_id).schema))
            for table, path in paths.items()
        }
        for batch in ahead(_batches(run, paths)):
            for table in writers.keys() & batch.keys():
                writers[table](_public(table, batch[table], community_id))


def _public(table: Table, rows: pl.DataFrame, community_id: bool) -> pl.DataFrame:
    if table != "bins":
        return publish(rows, community_id)
    return publish(rows, community_id).drop("is_reply", *_UNDER_PISA_NAMES)


def _batches(run: Run, tables: Collection[Table]) -> Iterator[Batch]:
    if "bins" in tables:
        batches = run.batches(bins="only" if len(tables) == 1 else "too")
        return (batch | {"bins": with_pisa_features(batch["bins"])} if "bins" in batch else batch for batch in batches)
    if "features" not in tables:
        return run.batches(details="flows" in tables)
    from redshank.features.kdd.stream import with_kdd_flows

    return with_kdd_flows(run.batches(details=True), run.settings.windows.max_state_rows, run.ledger)


def _no_rows(table: Table) -> pl.DataFrame:
    if table == "bins":
        return with_pisa_features(empty(BINS))
    if table != "features":
        return empty(_COLUMNS[table])
    from redshank.features.kdd.stream import NO_FLOWS, with_kdd_features

    return with_kdd_features(NO_FLOWS)
