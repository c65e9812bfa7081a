"""Conversations straight to flows, at a cost that does not grow with their bytes.

The result differs from metering the capture in four ways. A long flow is cut into pieces between turns, not between
packets. Conversations that happen on the same ports within a time-out stay apart. Equal IPv6 datagrams are not taken
for a mirror's duplicates. Logins are not counted.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from redshank.respond.flow_files import publish
from redshank.schema.addresses import join_halves
from redshank.schema.protocols import IPV4_PREFIX, SECOND
from redshank.schema.settings import MeterSettings
from redshank.schema.states import connection_state
from redshank.schema.tables import FLOWS, SIDES, conform, swap_sides

from .addresses import BROADCAST, as_numbers, is_ipv6
from .conversations import ACK, ARP, ICMP, SYN, TCP, UDP, Outcome
from .packets import summarise
from .specimens import metered, readings
from .table import Array, Table, join, take

_METER = MeterSettings()
_UNKNOWN = ("handshake", "login_failures", "login_successes", "oddities")
_COLUMNS = {name: kind for name, kind in FLOWS.items() if name not in _UNKNOWN}
_ROUNDS_AT_ONCE = 16_384  # few enough to stay in the processor's cache


def flow_table(scenes: Sequence[Table], epoch: int) -> pl.DataFrame:
    plain, intricate = [publish(pl.DataFrame(schema=_COLUMNS))], []
    for table in scenes:
        needs_meter = _is_intricate(table)
        intricate.append(take(table, needs_meter))
        if (is_plain := ~needs_meter & (table["proto"] != ARP)).any():
            plain.append(_plain_flows(table if is_plain.all() else take(table, is_plain), epoch))
    if any(len(table["start"]) for table in intricate):
        plain.append(metered(join(intricate), epoch).select(plain[0].columns))
    return pl.concat(plain).sort("end", maintain_order=True)


def _is_intricate(table: Table) -> Array:
    """Whether a conversation may make several flows, share one, or break the rules. These go through the meter."""
    tcp = table["proto"] == TCP
    may_time_out = 1.5 * table["pause"] >= np.where(tcp, _METER.tcp_idle_seconds, _METER.idle_seconds)
    has_icmp = (table["proto"] == ICMP) | (table["proto"] == UDP) & (table["outcome"] >= Outcome.REFUSED)
    intricate: Array = may_time_out | has_icmp | (table["flags"] != SYN) | (table["server"] == as_numbers(BROADCAST))
    intricate |= table["fragment_bytes"] > 0
    return intricate


def _plain_flows(conversations: Table, epoch: int) -> pl.DataFrame:
    pieces = join(list(_in_runs(conversations)))
    row = pieces.pop("row")
    ends = {"src_ip": "client", "dst_ip": "server", "src_port": "client_port", "dst_port": "server_port"}
    pieces |= {name: conversations[column][row] for name, column in (ends | {"proto": "proto"}).items()}
    headers = np.where(is_ipv6(pieces["src_ip"]), 40, 20) + np.where(pieces["proto"] == TCP, 20, 8)
    pieces |= {f"{side}_bytes": pieces[f"{side}_payload_bytes"] + headers * pieces[f"{side}_packets"] for side in SIDES}
    flows = pl.DataFrame(pieces).hstack(readings(conversations, epoch)[row])
    flows = pl.concat([flows.filter(~pl.col("swapped")), swap_sides(flows.filter("swapped"))])
    flags = [pl.col(f"{side}_flags") for side in SIDES]
    flows = flows.with_columns(
        pl.col("start", "end") + epoch * SECOND,
        *(_address(pl.col(f"{side}_ip")).alias(f"{side}_ip") for side in SIDES),
        *(pl.when(pl.col("proto") == TCP).then(each) for each in flags),
        connection_state(flags[0], flags[1], flags[0] > 0, flags[1] > 0),
    )
    return publish(conform(flows, _COLUMNS))


def _in_runs(conversations: Table) -> Iterator[Table]:
    run = np.cumsum(np.maximum(conversations["exchanges"], 1)) // _ROUNDS_AT_ONCE
    edges = np.flatnonzero(np.diff(run, prepend=-1, append=-1)).tolist()
    for rows in map(slice, edges[:-1], edges[1:]):
        pieces = _pieces(summarise(take(conversations, rows)))
        yield pieces | {"row": pieces["row"] + rows.start}


def _pieces(turns: Table) -> Table:
    """Add up the turns of each conversation, starting afresh at the meter's active time-out."""
    row, time = turns["row"], turns["time"]
    piece = (time - time[turns["opens"]][row]) // int(_METER.active_seconds * SECOND)
    first = np.flatnonzero(turns["opens"] | (np.diff(piece, prepend=0) != 0))
    pieces = {"row": row[first], "piece": piece[first], "start": time[first]}
    pieces["end"] = np.maximum.reduceat(turns["end"], first)
    carrying, ack = turns["packets"] * (turns["size"] > 0), (turns["acks"] > 0) * ACK
    for side, sends in zip(SIDES, (turns["from_client"], ~turns["from_client"]), strict=True):
        pieces[f"{side}_packets"] = np.add.reduceat(np.where(sends, turns["packets"], turns["acks"]), first)
        pieces[f"{side}_payload_bytes"] = np.add.reduceat(sends * turns["payload"], first)
        pieces[f"{side}_payload_packets"] = np.add.reduceat(sends * carrying, first)
        flags = np.bitwise_or.reduceat(np.where(sends, turns["flags"], ack), first)
        for later in range(1, piece.max() + 1):  # flags are those sent so far in the connection
            goes_on = np.flatnonzero(pieces["piece"] == later)
            flags[goes_on] |= flags[goes_on - 1]
        pieces[f"{side}_flags"] = flags
    return pieces


def _address(number: pl.Expr) -> pl.Expr:
    ipv6 = number >= 1 << 32
    return join_halves(pl.when(ipv6).then(number).otherwise(0), pl.when(ipv6).then(1).otherwise(number + IPV4_PREFIX))
