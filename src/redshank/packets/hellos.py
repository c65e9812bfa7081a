"""Finds the server name in a ClientHello, and puts together one that comes in pieces."""

from typing import NamedTuple

import numpy as np

from redshank.native.jit import Array, Bytes, Record, helper
from redshank.native.machine import be16, be32, item, u8
from redshank.packets.records import record

LONGEST_HELLO = 8192
HANDSHAKE_RECORD = 0x16
KEY_WORDS = 192
_DRAFTS = 1024
_DRAFT = record(flow="i8", sequence="i8", back="i8", whole="i8", extent="i8", wanted="i8")


class Hellos(NamedTuple):
    """A ring of unfinished hellos, where the newest takes the place of the oldest.

    Of each draft, the first `whole` bytes are all there, and there is no use in parsing it before `wanted` are.
    """

    drafts: Array
    text: Array
    present: Array
    keys: Array  # QUIC's, for each draft
    scratch: Bytes
    taken: Array


def new_hellos() -> Hellos:
    text, present = np.zeros((2, _DRAFTS, LONGEST_HELLO), np.uint8)
    keys, scratch = np.zeros((_DRAFTS, KEY_WORDS), np.int64), np.zeros(LONGEST_HELLO, np.uint8)
    return Hellos(np.zeros(_DRAFTS, _DRAFT), text, present, keys, scratch, np.zeros(1, np.int64))


@helper
def find_server_name(hello: Bytes) -> tuple[int, int]:
    """Where the name starts and ends. With a start of 0, the end is how many bytes it takes to say more, or 0."""
    if len(hello) < 39:
        return 0, 39
    if u8(hello, 0) != 1:
        return 0, 0
    end, at = 4 + (be32(hello, 0) & 0xFFFFFF), 39 + u8(hello, 38)  # past the session
    if at + 2 > len(hello):
        return 0, at + 2
    at += 2 + be16(hello, at)  # ciphers
    if at >= len(hello):
        return 0, at + 1
    at += 1 + u8(hello, at) + 2  # compression methods, and the length of the extensions
    while at + 9 <= end:
        if at + 9 > len(hello):
            return 0, at + 9
        after = at + 4 + be16(hello, at + 2)
        if be16(hello, at) == 0:
            if at + 9 + be16(hello, at + 7) != after:
                break
            return at + 9 if after <= len(hello) else 0, after
        at = after
    return 0, 0


@helper
def open_draft(hellos: Hellos, flow: Record, sequence: int, back: int) -> None:
    flow.hello = hellos.taken[0] % _DRAFTS
    hellos.taken[0] += 1
    draft, present = hellos.drafts[flow.hello], hellos.present[flow.hello]
    for at in range(draft.extent):
        present[np.uint64(at)] = 0
    draft.flow, draft.sequence, draft.back, draft.whole, draft.extent, draft.wanted = flow.id, sequence, back, 0, 0, 1


@helper
def add_piece(hellos: Hellos, flow: Record, offset: int, piece: Bytes) -> None:
    """Of a byte that comes twice, the first copy counts."""
    draft, text, present = hellos.drafts[flow.hello], hellos.text[flow.hello], hellos.present[flow.hello]
    end = min(offset + len(piece), LONGEST_HELLO)
    for at in range(offset, end):
        text[np.uint64(at)] = u8(text, at) if u8(present, at) else u8(piece, at - offset)
        present[np.uint64(at)] = 1
    if offset < end:
        draft.extent = max(draft.extent, end)
    whole = draft.whole
    while whole < draft.extent and item(present, whole):
        whole += 1
    draft.whole = whole


@helper
def read_draft(draft: Record, hello: Bytes) -> tuple[int, int]:
    """Where the name is, if it is there by now. `wanted` becomes 0 once there is nothing to wait for."""
    start, end = find_server_name(hello)
    wanted = draft.whole + end - len(hello)
    draft.wanted = wanted if end and not start and wanted <= LONGEST_HELLO else 0
    return start, end if start else 0


@helper
def _join_records(stream: Bytes, joined: Bytes) -> int:
    at = size = 0
    while at + 5 < len(stream) and u8(stream, at) == HANDSHAKE_RECORD:
        body = stream[at + 5 : at + 5 + be16(stream, at + 3)]
        for index in range(len(body)):
            joined[np.uint64(size + index)] = u8(body, index)
        at, size = at + 5 + len(body), size + len(body)
    return size


@helper
def add_segment(hellos: Hellos, flow: Record, sequence: int, payload: Bytes) -> tuple[int, int]:
    """Add a TCP segment to the flow's draft. Returns where the name is in `scratch`, or an empty range."""
    draft = hellos.drafts[flow.hello]
    add_piece(hellos, flow, sequence - draft.sequence & 0xFFFFFFFF, payload)
    if draft.whole < draft.wanted:
        return 0, 0
    size = _join_records(hellos.text[flow.hello][: draft.whole], hellos.scratch)
    return read_draft(draft, hellos.scratch[:size])
