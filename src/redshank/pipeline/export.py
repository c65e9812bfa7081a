"""From inputs to the public flow and DNS tables."""

from contextlib import ExitStack
from pathlib import Path

import polars as pl

from redshank.pipeline.run import Run
from redshank.respond.flow_files import publish, table_writer
from redshank.schema.tables import DNS, FLOW_DETAILS, FLOWS, Table, empty
from redshank.sources.ahead import ahead

_COLUMNS = {"flows": {**FLOWS, **FLOW_DETAILS}, "dns": DNS}


def collect_table(run: Run, table: Table, community_id: bool) -> pl.DataFrame:
    frames = [batch[table] for batch in run.batches(details=table == "flows") if table in batch]
    return publish(pl.concat([empty(_COLUMNS[table]), *frames]), community_id)


def write_tables(run: Run, paths: dict[Table, Path], community_id: bool) -> None:
    with ExitStack() as stack:
        writers = {
            table: stack.enter_context(table_writer(path, publish(empty(_COLUMNS[table]), community_id).schema))
            for table, path in paths.items()
        }
        for batch in ahead(run.batches(details=True)):
            for table in writers.keys() & batch.keys():
                writers[table](publish(batch[table], community_id))
