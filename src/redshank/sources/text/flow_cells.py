"""Cells that several kinds of flow table share."""

from collections.abc import Iterable

import polars as pl

from redshank.schema.protocols import TCP_FLAGS
from redshank.sources.text.cells import spelled
from redshank.sources.text.values import microseconds, protocol_number

_LONGEST = 1e11  # seconds; a longer duration would wrap round, where this gives a time that is refused


def with_columns_for(rows: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Add empty cells for the columns that the table lacks."""
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in names if name not in rows.columns)


def end_after(seconds: pl.Expr) -> pl.Expr:
    """The `end` column, from `start` and a duration."""
    length = seconds.clip(upper_bound=_LONGEST)
    return (pl.col("start") + pl.duration(microseconds=microseconds(length))).alias("end")


def flag_letters(letters: pl.Expr) -> pl.Expr:
    """TCP flags as header bits, from their initials in any order."""
    bits = (letters.str.contains(f"(?i){flag[0]}") * (1 << bit) for bit, flag in enumerate(TCP_FLAGS))
    return pl.when(letters.str.contains("(?i)^[FSRPAUEC78.]*$")).then(pl.sum_horizontal(bits)).cast(pl.UInt8)


def protocol_cell(cell: pl.Expr) -> pl.Expr:
    """A name or a number. A column with gaps comes back from other tools as `6.0`."""
    return protocol_number(cell.str.replace(r"[.,]0+$", ""))


parse_protocols = spelled(protocol_cell)
