"""What the fields of a record say about its flow. A field that a template lacks is null."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl

from redshank.schema.addresses import ADDRESS, join_halves
from redshank.schema.protocols import IPV4_PREFIX, SECOND, TCP
from redshank.schema.states import connection_state
from redshank.schema.tables import SIDES, TIME, swap_sides
from redshank.sources.joining import IS_ICMP, icmp_ports
from redshank.sources.netflow.templates import COLUMNS

_NTP_EPOCH = 2_208_988_800  # seconds from 1900 to 1970
_WRAP = 1 << 32
_LARGEST_COUNT = 2.0**53
_Number = TypeVar("_Number", pl.Expr, np.float64)
_CREATED = 1  # the firewall event that a later one, with the counts, repeats


def with_every_field(fields: pl.DataFrame) -> pl.LazyFrame:
    missing = set(COLUMNS).difference(fields.columns)
    return fields.lazy().with_columns(pl.lit(None, pl.Int64).alias(name) for name in missing)


def rates_stated(field: Callable[[str], _Number]) -> list[_Number]:
    """Of how many packets one was counted, in each way to say so. The first that is finite and at least 1 holds."""
    spaced, sized = 1 + field("passed") / field("taken"), field("population") / field("drawn")
    return [field("random_interval"), field("interval"), spaced, sized]


def stated_rate() -> pl.Expr:
    rates = rates_stated(lambda name: pl.col(name).cast(pl.Float64))
    return pl.coalesce(pl.when(rate.is_finite() & (rate >= 1)).then(rate) for rate in rates)


def to_records(fields: pl.LazyFrame) -> pl.LazyFrame:
    """Needs also `time`, `uptime`, `boot` and `rate`. Gives columns of a flow, `rate`, `is_biflow` and `is_needed`."""
    records = fields.select(
        *_times(),
        *map(_address, SIDES),
        *_ports(),
        *_counts("packets"),
        *_counts("bytes"),
        "rate",
        "event",
        proto=(pl.col("proto") & 0xFF).cast(pl.UInt16),
        src_flags=_flags("flags"),
        dst_flags=_flags("reverse_flags"),
        is_biflow=pl.coalesce("reverse_packets", "reverse_total_packets") > 0,
    )
    src, dst = (pl.coalesce(f"{side}_packets", f"{side}_bytes") > 0 for side in SIDES)
    flags = pl.col("src_flags"), pl.col("dst_flags")
    has_flags = flags[0] | flags[1].fill_null(0) != 0  # exporters that do not look at flags send zeros
    records = records.with_columns(
        *icmp_ports(),
        *(pl.when(has_flags).then(side) for side in flags),
        pl.min_horizontal("start", "end").alias("start"),
        is_needed=pl.col("event").ne_missing(_CREATED) | src.is_not_null(),
    )
    return records.with_columns(connection_state(*flags, src, dst))


def split_biflows(records: pl.DataFrame) -> pl.DataFrame:
    """Some exporters put the lower address first, whoever opened the flow. So joining gets to decide."""
    is_biflow = records["is_biflow"].fill_null(False)
    if not is_biflow.any():
        return records
    numbered = records.with_row_index()
    forward = numbered.filter(is_biflow)
    reverse = swap_sides(forward).with_columns(
        pl.when(IS_ICMP & (pl.col("dst_packets") == 0))
        .then(f"{other}_port")
        .otherwise(f"{side}_port")
        .alias(f"{side}_port")
        for side, other in (SIDES, SIDES[::-1])
    )  # where only the reverse direction spoke, the ICMP type is already its own
    halves = pl.concat([forward, reverse]).filter(pl.col("src_packets").ne_missing(0))
    halves = halves.with_columns(dst_packets=pl.lit(None, pl.Int64), dst_bytes=pl.lit(None, pl.Int64))
    return pl.concat([numbered.filter(~is_biflow), halves]).sort("index", maintain_order=True).drop("index")


def _address(side: str) -> pl.Expr:
    """A template may have room for both families, and then the one not in use is zero."""
    v4 = (pl.col(f"{side}_v4") + IPV4_PREFIX).cast(ADDRESS)
    is_v6 = (pl.col("src_high") | pl.col("src_low") | pl.col("dst_high") | pl.col("dst_low")) != 0
    v6 = join_halves(pl.col(f"{side}_high"), pl.col(f"{side}_low"))
    return pl.coalesce(pl.when(is_v6).then(v6), v4, v6).alias(f"{side}_ip")


def _ports() -> list[pl.Expr]:
    """ICMP's type and code go in `dst_port`, where version 5 has them."""
    icmp = pl.max_horizontal(
        *(pl.coalesce(name, pl.col(f"{name}_type") * 256 + pl.col(f"{name}_code")) for name in ("icmp", "icmp6"))
    )
    reverse = pl.when(pl.col("packets") == 0).then(pl.max_horizontal("reverse_icmp", "reverse_icmp6"))
    icmp = pl.coalesce(reverse, icmp)
    is_stated = IS_ICMP & icmp.is_not_null()
    return [
        (pl.when(is_stated).then(value).otherwise(name) & 0xFFFF).cast(pl.UInt16).alias(name)
        for name, value in (("src_port", pl.lit(0)), ("dst_port", icmp))
    ]


def _flags(name: str) -> pl.Expr:
    return pl.when(pl.col("proto") == TCP).then(pl.col(name) & 0xFF).cast(pl.UInt8)


def _counts(unit: str) -> list[pl.Expr]:
    src = pl.coalesce(unit, f"initiator_{unit}", f"total_{unit}", f"post_{unit}")
    responder = pl.when(pl.col(f"initiator_{unit}").is_not_null()).then(f"responder_{unit}")  # some reuse its number
    dst = pl.coalesce(f"reverse_{unit}", responder, f"reverse_total_{unit}")
    return [
        (count * pl.col("rate")).clip(0, _LARGEST_COUNT).round().cast(pl.Int64).alias(f"{side}_{unit}")
        for side, count in zip(SIDES, (src, dst), strict=True)
    ]


def _times() -> list[pl.Expr]:
    duration = pl.coalesce(pl.col("duration_us") % _WRAP, pl.col("duration_ms") % _WRAP * 1000)
    start, end = (pl.coalesce(_dated(edge), _relative(edge)) for edge in ("start", "end"))
    end = pl.coalesce(end, start + duration, _dated("seen"), start, "time")
    return [pl.coalesce(start, end - duration, end).cast(TIME).alias("start"), end.cast(TIME).alias("end")]


def _dated(edge: str) -> pl.Expr:
    def stated(unit: str, limit: int) -> pl.Expr:
        return pl.when(pl.col(f"{edge}_{unit}").is_between(1, limit)).then(f"{edge}_{unit}")

    ntp = (stated("ntp", _WRAP) - _NTP_EPOCH) % _WRAP * SECOND  # the remainder carries it past 2036
    fraction = (pl.col(f"{edge}_fraction") * SECOND + _WRAP // 2) // _WRAP
    return pl.coalesce(ntp + fraction, stated("ms", _WRAP * 1000) * 1000, stated("s", _WRAP) * SECOND)


def _relative(edge: str) -> pl.Expr:
    """Where IPFIX has not said when the exporter started, a flow is taken to end as it is exported."""
    time, uptime = pl.col("time"), pl.when(pl.col("uptime") >= 0).then("uptime")
    since_boot = time // 1000 - pl.coalesce("boot_ms", "boot")
    now = pl.when(uptime.is_null() | ((since_boot - uptime).abs() <= 1000)).then(since_boot)
    age = (pl.coalesce(now, uptime, "end_uptime") - pl.col(f"{edge}_uptime") + _WRAP // 2) % _WRAP - _WRAP // 2
    return pl.coalesce(time - pl.col(f"{edge}_ago") % _WRAP, time - age * 1000)
