"""dns.log to queries."""

import polars as pl

from redshank.schema.ledger import NOT_NEEDED, Account
from redshank.sources.text.records import finish_queries, skip_rows
from redshank.sources.text.values import NETBIOS_PORT, host_name, protocol_number

# The first item of a list, in TSV or JSON, that has the shape of an address.
_ADDRESS = r'(?:^|,|\[) ?"?(\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)"?(?:,|\]|$)'


def dns_queries(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    rows = skip_rows(rows, {NOT_NEEDED + "a NetBIOS name": pl.col("dst_port") == NETBIOS_PORT}, account)
    queries = rows.select(
        "line", "time", "src_ip", "src_port", "dst_ip", "dst_port", "rcode",
        proto=protocol_number(pl.col("proto")),
        query=host_name(pl.col("query")),
        type="qtype",
        answer=pl.col("answers").str.extract(_ADDRESS),
        asked=pl.col("qtype").is_not_null() | pl.col("rcode").is_null(),  # Zeek takes the type from the request alone
    )  # fmt: skip
    return finish_queries(queries, account)
