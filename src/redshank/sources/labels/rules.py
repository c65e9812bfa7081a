"""The table that every label file is read into, and the cells that all of them have."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import polars as pl

from redshank.schema.addresses import ADDRESS, Network
from redshank.schema.errors import UsageError
from redshank.schema.ledger import Account
from redshank.schema.tables import ENDPOINTS, SIDES, TIME, Columns, conform, empty
from redshank.sources.address_parsing import parse_addresses
from redshank.sources.inputs import Input
from redshank.sources.text.cells import Parser, parse_cells
from redshank.sources.text.delimited import Layout, Spellings, read_rows
from redshank.sources.text.flow_cells import parse_protocols, with_columns_for
from redshank.sources.text.numbers import Numbers
from redshank.sources.text.records import skip_rows

NORMAL = "normal"
RULES: Columns = {
    **ENDPOINTS,
    **{f"{side}_host_bits": pl.UInt8() for side in SIDES},
    "start": TIME,
    "end": TIME,
    "day": pl.Date(),
    "both_ways": pl.Boolean(),
    "is_doubtful": pl.Boolean(),
    "label": pl.String(),
}
"""A null matches anything. An address with host bits is a network. `day` is MAWI's, in Japan."""

_OPEN = (*ENDPOINTS, "start", "end")
_WILDCARD = r"(?i)^(\*|-|any|all|n/?a|none|null|nan)$"


def rule_rows(
    source: Input, layout: Layout, columns: Spellings, parsers: Mapping[str, Parser]
) -> Iterator[pl.DataFrame]:
    """The rows with their endpoints read, and the columns of `parsers` too."""
    account, numbers = source.account, Numbers(layout.decimal_mark)
    ports = dict.fromkeys(("src_port", "dst_port"), lambda cells: _ports(cells, numbers))
    for block in read_rows(source, layout, columns):
        rows = with_columns_for(block, {*columns, *_OPEN})
        rows = rows.with_columns(pl.when(~pl.col(name).str.contains(_WILDCARD)).then(name) for name in _OPEN)
        rows = parse_cells(_with_addresses(rows, account), {**ports, "proto": parse_protocols, **parsers}, account)
        yield skip_rows(rows, {"it would match all traffic": pl.all_horizontal(pl.col(_OPEN).is_null())}, account)


def as_rules(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([empty(RULES), *(conform(part, RULES) for part in parts if len(part))])


def _ports(cells: pl.Series, numbers: Numbers) -> pl.Series:
    return numbers.count(cells).cast(pl.UInt16, strict=False)


def _with_addresses(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    for side in SIDES:
        cells = rows[f"{side}_ip"]
        blocks = _networks(cells.filter(cells.str.contains("/", literal=True)).unique())
        found = cells.to_frame("cell").join(blocks, on="cell", how="left", maintain_order="left")
        addresses = parse_addresses(cells).fill_null(found["first"])
        rows = rows.with_columns(addresses, found["bits"].fill_null(0).alias(f"{side}_host_bits"))
        rows = skip_rows(rows, {"no valid address": pl.lit(addresses.is_null() & cells.is_not_null())}, account)
    return rows


def _networks(cells: pl.Series) -> pl.DataFrame:
    rows = []
    for cell in cells:
        with suppress(UsageError):
            network = Network.parse(cell)
            rows.append((cell, network.first, (network.last - network.first).bit_length()))
    return pl.DataFrame(rows, {"cell": pl.String, "first": ADDRESS, "bits": pl.UInt8}, orient="row")
