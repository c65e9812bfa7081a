"""Reads logs that are tables, as a user's run would."""

from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from redshank.pipeline.export import collect_table
from redshank.pipeline.run import Run
from redshank.schema.ledger import Account
from redshank.schema.settings import Settings

PUBLIC = ["start", "end", "src_ip", "src_port", "dst_ip", "dst_port", "proto"]
PUBLIC += ["src_packets", "dst_packets", "src_bytes", "dst_bytes", "state"]


class Result(NamedTuple):
    rows: pl.DataFrame
    account: Account
    notes: list[str]


def read(*paths, table="flows", **settings):
    run = Run(paths, Settings(**settings))
    return Result(collect_table(run, table, False), run.ledger.accounts[0], run.ledger.notes)


def read_text(folder, text, **options):
    path = folder / "log"
    path.write_bytes(text.encode())
    return read(path, **options)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
