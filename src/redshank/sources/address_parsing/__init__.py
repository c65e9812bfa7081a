"""Reads a whole column of addresses, as `address_number` reads one. The kernel has a folder, so a cache, of its own."""

import numpy as np
import polars as pl

from redshank.schema.addresses import ADDRESS, join_halves


def parse_addresses(texts: pl.Series) -> pl.Series:
    """Null where a text is not an IPv4 or IPv6 address."""
    from redshank.sources.address_parsing.kernel import parse_all  # only a run that reads text loads it

    if texts.null_count() == len(texts):
        return pl.repeat(None, len(texts), dtype=ADDRESS, eager=True).alias(texts.name)
    sizes = texts.str.len_bytes().fill_null(0).to_numpy(writable=True)
    joined = np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8)
    high, low, valid = np.empty(len(texts), np.int64), np.empty(len(texts), np.int64), np.empty(len(texts), np.bool_)
    parse_all(joined, sizes, high, low, valid)
    halves = pl.DataFrame({"high": high, "low": low, "valid": valid})
    return halves.select(pl.when("valid").then(join_halves(pl.col("high"), pl.col("low"))).alias(texts.name))[:, 0]
