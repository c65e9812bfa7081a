"""What a model sees of one flow: its kind and size, and nothing that says who or when."""

from collections.abc import Collection

import polars as pl

from redshank.schema.protocols import EPHEMERAL_PORT, OTHER_PORT, PORT_RANKS, PROTOCOL_NAMES, SCTP, TCP, UDP
from redshank.schema.tables import DISPLACED, FLOWS, SIDES

SECONDS = (pl.col("end") - pl.col("start")).dt.total_microseconds() / 1e6
_MARKS = {"start", "end", "proto", "dst_port"}
_INPUTS = (
    *_MARKS,
    "state",
    "service",
    "login_failures",
    *(f"{side}_{count}" for side in SIDES for count in ("packets", "bytes", "payload_bytes")),
)


def _port_class() -> pl.Expr:
    """A server's usual port stands for itself. The number of any other port is chance."""
    port = pl.when(pl.col("proto").is_in([TCP, UDP, SCTP])).then("dst_port")
    rank = pl.lit(pl.Series(PORT_RANKS)).gather(port.fill_null(0))
    return (
        pl.when(rank == EPHEMERAL_PORT)
        .then(pl.when(port.is_not_null()).then(pl.lit("ephemeral")))
        .when(rank == OTHER_PORT)
        .then(pl.lit("unassigned"))
        .otherwise(port.cast(pl.String))
    )


def _ratio(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    return part / whole.clip(lower_bound=1)


def _both(count: str) -> pl.Expr:
    return pl.col(f"src_{count}").cast(pl.Float64) + pl.col(f"dst_{count}")


_CATEGORIES = {
    "protocol": pl.col("proto").cast(pl.String).replace({str(key): name for key, name in PROTOCOL_NAMES.items()}),
    "application": pl.col("service"),
    "state": pl.col("state"),
    "port_class": _port_class(),
}
_NUMBERS = {
    "seconds": SECONDS,
    **{f"{side}_packets": pl.col(f"{side}_packets") for side in SIDES},
    **{f"{side}_ip_bytes": pl.col(f"{side}_bytes") for side in SIDES},
    **{f"{side}_payload_bytes": pl.col(f"{side}_payload_bytes") for side in SIDES},
    **{f"{side}_packet_size": _ratio(pl.col(f"{side}_bytes"), pl.col(f"{side}_packets")) for side in SIDES},
    "src_byte_share": _ratio(pl.col("src_bytes"), _both("bytes")),
    "packet_gap": _ratio(SECONDS, _both("packets") - 1),
    "login_failures": pl.col("login_failures"),
}
FLOW_FEATURES = (*_CATEGORIES, *_NUMBERS)
"""None shares its name with a KDD feature, so a model's columns tell which set it needs."""

DERIVED = frozenset(FLOW_FEATURES).difference(FLOWS, DISPLACED.values())
"""Those that no log has."""


def flow_features(flows: pl.DataFrame) -> pl.DataFrame:
    """One row for each row of a flow table, internal or public. What the source cannot supply is null."""
    own = {name: DISPLACED[name] if DISPLACED.get(name) in flows.schema else name for name in _INPUTS}
    absent = [pl.lit(None, FLOWS[name]).alias(name) for name in _INPUTS if own[name] not in flows.schema]
    return (
        flows.lazy()
        .select(**{name: column for name, column in own.items() if column in flows.schema})
        .with_columns(absent)
        .select(
            **{name: value.cast(pl.String) for name, value in _CATEGORIES.items()},
            **{name: value.cast(pl.Float64) for name, value in _NUMBERS.items()},
        )
        .collect()
    )


def with_flow_features(frame: pl.DataFrame, wanted: Collection[str]) -> pl.DataFrame:
    """If this is a table of flows, add those of the wanted columns that follow from it."""
    lacking = [name for name in wanted if name in FLOW_FEATURES and name not in frame.schema]
    is_flows = set(frame.columns) >= _MARKS and frame.schema["start"] == frame.schema["end"] == pl.Datetime
    return frame.hstack(flow_features(frame)[lacking]) if lacking and is_flows else frame
