"""The 17 features of Pagano, Callegari and Giordano (2020): one row for each one-way 5-tuple in each bin."""

from collections.abc import Iterable, Iterator

import polars as pl

from redshank.features.flows import SECONDS
from redshank.schema.tables import ENDPOINTS, Batch

_FLAGS = {"NSYN": "syn", "NACK": "ack", "NRST": "rst", "NFIN": "fin", "NPUSH": "psh", "NURG": "urg", "NECN": "ece"}
_OWN = {"SPORT": "src_port", "DPORT": "dst_port", "PROT": "proto"}
_SUMS = {"NPKTS": "packets", "NBYTES": "bytes", **{name: f"{flag}_count" for name, flag in _FLAGS.items()}}
_SHARED = {
    "SAMEAP1": ("src_ip", "src_port"),
    "SAMEAP2": ("dst_ip", "dst_port"),
    "SAMEA1": ("src_ip",),
    "SAMEA2": ("dst_ip",),
}
PISA_FEATURES = (*_OWN, *_SUMS, "DUR", *_SHARED)


def pisa_rows(batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
    return (with_pisa_features(batch["bins"]) for batch in batches if "bins" in batch)


def with_pisa_features(bins: pl.DataFrame) -> pl.DataFrame:
    """From whole bins: `bin`, `start`, `end`, the endpoints, `is_reply` and the features, by bin and then by start.

    The meter parts connections that reuse their ports. Here they are one flow, as the 5-tuple alone decides.
    """
    sums = {name: pl.sum(column).cast(pl.Int64) for name, column in _SUMS.items()}
    return (
        bins.group_by("part", *ENDPOINTS, maintain_order=True)
        .agg(pl.first("bin", "is_reply"), pl.min("start"), pl.max("end"), **sums)
        .sort("part", "start", maintain_order=True)
        .with_columns(
            **_OWN,
            DUR=SECONDS.round(6),
            **{name: pl.len().over("part", *key).cast(pl.Int64) for name, key in _SHARED.items()},
        )
        .select("bin", "start", "end", *ENDPOINTS, "is_reply", *PISA_FEATURES)
    )
