"""A row that two sensors both saw counts once, even if one of them tells of it much later."""

from datetime import timedelta

import polars as pl

from redshank.detect.sifting import may_reach
from redshank.schema.tables import ENDPOINTS, TIME, Table

_IDENTITY: dict[Table, tuple[str, ...]] = {
    "flows": (*ENDPOINTS,),
    "dns": (*ENDPOINTS, "query", "type"),
    "requests": (*ENDPOINTS, "method", "uri"),
    "alerts": (*ENDPOINTS, "signature_id"),
    "claims": ("kind", "src_ip", "dst_ip", "mac", "sender"),
}
MERGED = tuple(_IDENTITY)
SENSOR = pl.UInt32()
NOTHING_SEEN = pl.DataFrame(schema={"identity": pl.UInt64(), "began": TIME, "sensor": SENSOR})
_TOLERANCE = timedelta(seconds=2)  # between two sensors' times for one packet
_MOST_REMEMBERED = 1_000_000


def sightings(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Who saw what, and when it began."""
    identity = pl.sum_horizontal(pl.col(name).hash(seed) for seed, name in enumerate(_IDENTITY[table]))
    return rows.select(identity=identity, began="start" if table == "flows" else "time", sensor="sensor")


def once(table: Table, rows: pl.DataFrame, earlier: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that no other sensor has given, and the `earlier` sightings with these added."""
    fresh = sightings(table, rows)
    remembered = pl.concat([earlier, fresh]).tail(_MOST_REMEMBERED)
    others = earlier if fresh["sensor"].n_unique() > 1 else earlier.filter(pl.col("sensor") != fresh["sensor"][0])
    if others.is_empty() and fresh["sensor"].n_unique() == 1:
        return rows, remembered
    packets = pl.sum_horizontal("src_packets", "dst_packets") if table == "flows" else pl.lit(0, pl.Int64)
    fresh = fresh.with_row_index("row").with_columns(packets=rows.with_columns(packets=packets)["packets"])
    related = earlier.filter(pl.col("identity").is_in(fresh["identity"].implode()))
    both = pl.concat([fresh, related], how="diagonal")
    copies = _copies(both.filter(may_reach(both, ["identity"], 2)))
    return rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(copies.implode())), remembered


def _copies(seen: pl.DataFrame) -> pl.Series:
    """Sightings of one identity in quick succession are a run, and each sensor's nth in a run is the same event.

    So a query that was really sent twice still counts twice. Of an event's sightings, one that has been let go stands,
    or else the one with most packets.
    """
    starts_run = (pl.col("identity") != pl.col("identity").shift()) | (pl.col("began").diff() > _TOLERANCE)
    position, is_first = pl.int_range(pl.len()), pl.col("view") != pl.col("view").shift()
    return (
        seen.sort("identity", "began")
        .with_columns(run=starts_run.fill_null(True).cum_sum().cast(pl.Int64) * (1 << 32))
        .with_columns(view=pl.col("run") + pl.col("sensor"))
        .sort("view", "began", "row")
        .with_columns(event=pl.col("run") + position - pl.when(is_first.fill_null(True)).then(position).forward_fill())
        .sort("event", -pl.col("packets"), "sensor")
        .filter(pl.col("event") == pl.col("event").shift())["row"]
        .drop_nulls()
    )
