"""Finds the entries that cover some addresses or names. A sieve spares nearly all addresses the search."""

import numpy as np
import polars as pl

from redshank.native.jit import Array
from redshank.schema.addresses import ADDRESS, IPV4
from redshank.sources.address_parsing import parse_addresses

_CELL_BITS = 8  # the sieve has a cell for each /24
_ADDRESS, _NAME = pl.col("address"), pl.col("name")
_LONGEST_NAME = 253


class Lookup:
    """An entry is known by its number, `entry`. Of several that cover a value, the first of the narrowest counts."""

    def __init__(self, networks: pl.DataFrame, domains: pl.DataFrame) -> None:
        by_size = networks.select("entry", "address", "free").partition_by("free", as_dict=True, include_key=False)
        self._networks = {free: by_size[free,] for (free,) in sorted(by_size)}
        self._domains = domains.select("entry", listed="cell")
        self._sieve = np.zeros(1 << 32 - _CELL_BITS, np.bool_)
        self._has_ipv6 = False
        for free, entries in self._networks.items():
            firsts = entries.filter(IPV4.holds(_ADDRESS))["address"]
            self._has_ipv6 |= len(firsts) < len(entries)
            if len(firsts):
                spread = max(free - _CELL_BITS, 0)
                self._sieve.reshape(-1, 1 << spread)[_cells(firsts) >> spread] = True

    def addresses(self, columns: list[pl.Series]) -> pl.DataFrame:
        """The `entry` of each distinct `address` that has one."""
        seen = pl.concat(self._sifted(column.alias("address")) for column in columns).unique().to_frame()
        found = [pl.DataFrame(schema={"address": ADDRESS, "entry": pl.UInt32})]
        for free, entries in self._networks.items() if len(seen) else ():
            firsts = seen.with_columns(first=_ADDRESS & pl.lit((1 << 128) - (1 << free), ADDRESS))
            pairs = firsts.join(entries, left_on="first", right_on="address")
            found.append(pairs.select("address", "entry").sort("entry"))
        return pl.concat(found).unique("address", keep="first")

    def names(self, column: pl.Series) -> pl.DataFrame:
        """The `entry` of each distinct `name` that has one. A name may also spell an address."""
        seen = column.alias("name").drop_nulls().unique().to_frame()
        literals = seen.with_columns(address=parse_addresses(seen["name"].str.strip_chars("[]"))).drop_nulls()
        found = literals.join(self.addresses([literals["address"]]), on="address").select("name", "entry")
        if seen.is_empty() or self._domains.is_empty():
            return found
        levels = [seen.with_columns(listed=_NAME.str.to_lowercase().str.strip_suffix(".").str.tail(_LONGEST_NAME + 1))]
        while len(levels[-1]):
            parents = levels[-1].with_columns(pl.col("listed").str.splitn(".", 2).struct[1].alias("listed"))
            levels.append(parents.filter(pl.col("listed").str.contains(".", literal=True)))
        pairs = pl.concat(levels).join(self._domains, on="listed")
        pairs = pairs.sort(pl.col("listed").str.len_bytes(), "entry", descending=[True, False])
        return pl.concat([found, pairs.select("name", "entry")]).unique("name", keep="first")

    def _sifted(self, addresses: pl.Series) -> pl.Series:
        may_match = pl.Series(self._sieve[_cells(addresses)])
        if self._has_ipv6:
            may_match |= addresses.to_frame().select(~IPV4.holds(_ADDRESS)).to_series()
        return addresses.filter(may_match)


def _cells(addresses: pl.Series) -> Array:
    return np.asarray(addresses.cast(pl.UInt32, wrap_numerical=True).fill_null(0).to_numpy() >> _CELL_BITS)
