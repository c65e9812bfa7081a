"""Which inputs are tables, and which are traffic that has to become flows first."""

from redshank.sources import argus, cicflowmeter, flow_files, zeek
from redshank.sources.formats import recognise
from redshank.sources.inputs import Input
from redshank.sources.tables.opening import open_table
from redshank.sources.tables.table import Table

_FLOW_COLUMNS = ("start", "src_ip", "dst_ip", "proto", "src_packets", "src_bytes")
_ARGUS_STARTS, _SOURCE_ADDRESSES = ("starttime", "stime"), ("src_ip", "source_ip")


def is_traffic(source: Input, needs_flows: bool = False) -> bool:
    """A table that merely has addresses and times keeps its own features. So does a published set, if that will do."""
    found = recognise(source)
    if not found or source.account.format not in ("CSV", "Parquet", "Argus", "CICFlowMeter"):
        return bool(found)
    table = open_table(source)
    recognise(source)  # for the name of the format, which opening it as a table has changed
    if not table:
        return True
    if table.published:
        return needs_flows and any(map(table.find, _SOURCE_ADDRESSES))
    return any(map(table.find, _ARGUS_STARTS)) if found is argus.FORMAT else _holds_flows(table)


def has_a_flow_to_a_line(source: Input) -> bool:
    """Of Zeek's logs, only conn does."""
    found = recognise(source)
    if found is zeek.FORMAT:
        return b"conn_state" in source.head or b"orig_pkts" in source.head
    return found in (argus.FORMAT, cicflowmeter.FORMAT, flow_files.FORMAT)


def _holds_flows(table: Table) -> bool:
    return all(map(table.find, _FLOW_COLUMNS))
