"""Flows for a store: one a second from midnight, to ten servers in turn."""

from datetime import timedelta

import polars as pl

from redshank.respond.flow_files import publish
from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.tables import FLOWS, conform
from redshank.store.flows.writing import FlowWriter
from tests.support.evidence import MIDNIGHT


def steady_flows(count, client="10.0.0.7"):
    row = pl.int_range(count)
    start = pl.lit(MIDNIGHT) + row * timedelta(seconds=1)
    flows = pl.select(
        start=start,
        end=start + timedelta(seconds=0.5),
        src_ip=pl.lit(address_number(client), ADDRESS),
        dst_ip=pl.lit(address_number("10.0.1.0"), ADDRESS) + (row % 10).cast(ADDRESS),
        src_port=row + 1024,
        dst_port=80 + row % 3,
        proto=6,
        src_packets=1,
        src_bytes=60,
    )
    return conform(flows, FLOWS)


def store_flows(store, *pieces, origin="a"):
    """With a flush after each piece. Gives the number that were new."""
    writer = FlowWriter(store, origin, publish)
    for piece in pieces:
        writer.add({"flows": piece})
        writer.flush()
    writer.close()
    return writer.stored


def flow_files(store):
    return sorted(store.folder.glob("flows/*/flows-*.parquet"))


def stored_flows(store):
    return pl.read_parquet(flow_files(store)).sort("start", maintain_order=True)
