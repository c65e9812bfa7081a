"""Reads logs as the pipeline does, and parses them in the plainest way for comparison."""

import gzip

import polars as pl

from redshank.pipeline.run import Run
from redshank.schema.settings import Settings
from redshank.schema.tables import TABLES, empty


def read_tables(*paths):
    """Every table as a list of dicts, and the ledger."""
    run = Run(paths, Settings())
    batches = list(run.batches())
    frames = {
        table: pl.concat([empty(columns), *(batch[table] for batch in batches if table in batch)])
        for table, columns in TABLES.items()
    }
    return {table: frame.to_dicts() for table, frame in frames.items()}, run.ledger


def plain_lines(path):
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode().splitlines()


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
