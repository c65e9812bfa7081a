"""Days of flows at a small site, plain enough that a test can say what is unusual in them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

MONDAY = datetime(2024, 5, 6, tzinfo=UTC)
SUSPECT, STRANGER = "10.0.0.11", "93.184.216.34"
_TICKS = 12  # in an hour


def at(hour):
    return MONDAY + timedelta(hours=hour)


def flows(seconds, source, target, sent, received, port=443):
    """Flows of one second that start so long after MONDAY. With nothing `received`, they are unanswered."""
    start = pl.lit(MONDAY) + pl.duration(milliseconds=pl.col("seconds").mul(1000).cast(pl.Int64), time_unit="us")
    columns = {"seconds": seconds, "src_ip": source, "dst_ip": target, "src_bytes": sent, "dst_bytes": received}
    table = pl.DataFrame(columns | {"dst_port": port}).cast(dict.fromkeys(("src_bytes", "dst_bytes", "dst_port"), int))
    return table.with_columns(
        start=start,
        end=start + timedelta(seconds=1),
        src_port=40_000 + pl.int_range(pl.len()) % 20_000,
        proto=6,
        src_packets=pl.col("src_bytes") // 1000 + 1,
        dst_packets=(pl.col("dst_bytes") + 999) // 1000,
        state=pl.when(pl.col("dst_bytes") > 0).then(pl.lit("SF")).otherwise(pl.lit("S0")),
    ).drop("seconds")


def browsing(hours, hosts=6, sent=5e3, received=1e5, swing=0.3, night=1, first_host=11):
    """Three flows a host every five minutes, to servers that all of them use.

    Both volumes `swing` together from one five minutes to the next, and are `night` times as large outside 08 to 18.
    """
    random = np.random.default_rng(first_host)
    tick, host, _ = np.indices((int(hours * _TICKS), hosts, 3)).reshape(3, -1)
    hour = tick // _TICKS % 24
    load = np.exp(swing * random.uniform(-1, 1, len(tick) // 3)).repeat(3)
    load *= np.where((hour >= 8) & (hour < 18), 1, night) / 3
    sources = [f"10.0.0.{first_host + each}" for each in host]
    targets = [f"151.101.1.{each}" for each in random.integers(1, 9, len(tick))]
    return flows(
        300 * tick + random.uniform(0, 290, len(tick)), sources, targets, 100 + sent * load, 100 + received * load
    )


def burst(hour, sent, received=1000, count=1, minutes=4, source=SUSPECT, target=STRANGER, port=443):
    """`count` flows that share the bytes."""
    seconds = 3600 * hour + np.linspace(1, 60 * minutes, count, endpoint=False)
    return flows(seconds, source, target, sent / count, received / count, port)
