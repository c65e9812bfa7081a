"""Conversations to a pcap file in time order. Only the packets of conversations under way are held in memory."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .fragments import RECORD_HEADER, fragment
from .frames import LONGEST_HEADERS, frames
from .packets import SEGMENT_BYTES, expand
from .table import Array, Table, join, take

WHOLE_PACKETS = 65535
_EXPANDED_AT_ONCE = 250_000
_WRITTEN_AT_ONCE = 32_768


def write_pcap(file: BinaryIO, conversations: Table, epoch: int, snaplen: int | None) -> int:
    if snaplen is not None and snaplen < LONGEST_HEADERS:
        raise ValueError(f"snaplen must be at least {LONGEST_HEADERS}, to hold the headers")
    file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snaplen or WHOLE_PACKETS, 1))
    conversations = take(conversations, np.argsort(conversations["start"], kind="stable"))
    written = 0
    for packets in _in_time_order(conversations):
        file.write(_records(conversations, packets, epoch, snaplen).data)
        written += len(packets["time"])
    return written


def _in_time_order(conversations: Table) -> Iterator[Table]:
    starts = conversations["start"]
    waiting: list[Table] = []
    for rows in _runs(conversations):
        fresh = expand(take(conversations, rows))
        fresh["row"] += rows.start
        packets = join([*waiting, fresh])
        order = np.argsort(packets["time"], kind="stable")
        horizon = int(starts[rows.stop] * 1e6) if rows.stop < len(starts) else np.inf
        due, later = np.split(order, [np.count_nonzero(packets["time"] < horizon)])
        for begin in range(0, len(due), _WRITTEN_AT_ONCE):
            yield take(packets, due[begin : begin + _WRITTEN_AT_ONCE])
        waiting = [take(packets, later)]


def _runs(conversations: Table) -> list[slice]:
    """Consecutive conversations that make roughly `_EXPANDED_AT_ONCE` packets."""
    segments = (conversations["request_bytes"] + conversations["response_bytes"]) // SEGMENT_BYTES
    run = np.cumsum(8 + conversations["exchanges"] * (2 + segments)) // _EXPANDED_AT_ONCE
    edges = np.flatnonzero(np.diff(run, prepend=-1, append=-1)).tolist()
    return list(map(slice, edges[:-1], edges[1:]))


def _records(conversations: Table, packets: Table, epoch: int, snaplen: int | None) -> Array:
    groups = list(frames(conversations, packets))
    header_size, message_size = np.zeros((2, len(packets["time"])), np.int64)
    messages = np.empty(len(header_size), object)
    for group in groups:
        header_size[group.rows], messages[group.rows] = group.headers.shape[1], group.messages
    speaks = np.flatnonzero(packets["content"])
    message_size[speaks] = np.fromiter(map(len, messages[speaks]), np.int64)

    on_wire = header_size + packets["size"]
    captured = header_size + message_size if snaplen is None else np.minimum(on_wire, snaplen)
    ends = np.cumsum(RECORD_HEADER + captured)
    frame_at = ends - captured
    seconds, microseconds = np.divmod(packets["time"], 1_000_000)

    buffer = np.zeros(ends[-1], np.uint8)
    record_headers = np.stack([epoch + seconds, microseconds, captured, on_wire], axis=1).astype("<u4")
    _scatter(buffer, frame_at - RECORD_HEADER, record_headers.view(np.uint8))
    for group in groups:
        _scatter(buffer, frame_at[group.rows], group.headers)
    kept = np.minimum(message_size, captured - header_size)
    _scatter_messages(buffer, (frame_at + header_size)[speaks], messages[speaks], kept[speaks])
    sizes = conversations["fragment_bytes"][packets["row"]] * packets["from_client"]
    return fragment(buffer, frame_at - RECORD_HEADER, sizes) if sizes.any() else buffer


def _scatter_messages(buffer: Array, offsets: Array, messages: Array, sizes: Array) -> None:
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        _scatter(buffer, offsets[alike], messages[alike].astype(f"S{size}").view(np.uint8).reshape(-1, size))


def _scatter(buffer: Array, offsets: Array, rows: Array) -> None:
    """Copy each row of a byte matrix to its offset, through a view whose overlapping items start at every byte."""
    item = np.dtype((np.void, rows.shape[1]))
    np.ndarray(len(buffer) - item.itemsize + 1, item, buffer, strides=(1,))[offsets] = rows.view(item).ravel()
