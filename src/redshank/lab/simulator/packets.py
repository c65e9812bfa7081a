"""Conversations to packets: who sends how much, with which flags and when.

Every conversation follows one script, and leaves out the steps that do not apply to it. It runs through the script
once for each exchange, opening in the first round and closing in the last.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .conversations import ACK, FIN, PSH, RST, SYN, TCP, UDP, Outcome
from .table import Array, Table, take, unfold

SEGMENT_BYTES = 1400
SEGMENTS_PER_ACK = 2
QUOTED_BYTES = 28  # an ICMP error holds the IPv4 and UDP headers that caused it
_REACTION_SECONDS = 0.0001


class Content(IntEnum):
    FILLER = 0
    MESSAGE = 1  # the sender's first payload
    ICMP_ERROR = 2


class _Step(NamedTuple):
    taken: ArrayLike
    from_client: ArrayLike
    flags: ArrayLike
    size: ArrayLike = 0
    content: ArrayLike = Content.FILLER
    pause: ArrayLike = 0.0


def expand(conversations: Table) -> Table:
    """The packets of each conversation in turn. `row` points back to it, and `time` is in microseconds."""
    packets = _segments(conversations, _turns(conversations))
    row = packets["row"]
    first = np.searchsorted(row, np.arange(len(conversations["start"])))[row]
    wait = (packets.pop("wait") * 1e6).astype(np.int64)
    packets["time"] = (conversations["start"] * 1e6).astype(np.int64)[row] + _sum_before(wait, first) + wait
    return packets | _numbering(packets, conversations["nonce"][row], first)


def summarise(conversations: Table) -> Table:
    """What `expand` gives, added up for each turn: the sender's `packets` and `payload`, and the other side's `acks`.

    The turn's first packet is at `time`, and its last at `end`.
    """
    turns = _turns(conversations)
    row, opens = turns["row"], turns["opens"]
    packets, acks = _counts(conversations, turns)
    wait = (_first_waits(conversations, turns) * 1e6).astype(np.int64)
    later = (packets + acks - 1) * (_segment_gaps(conversations) * 1e6).astype(np.int64)[row]
    later[opens] = (2 ** (packets[opens] - 1) - 1) * 1_000_000
    first = np.flatnonzero(opens)[row]
    time = (conversations["start"] * 1e6).astype(np.int64)[row] + _sum_before(wait + later, first) + wait
    payload = np.where(opens, packets, 1) * turns["size"]
    return turns | {"packets": packets, "acks": acks, "payload": payload, "time": time, "end": time + later}


def _turns(conversations: Table) -> Table:
    """One row for each step taken: a run of packets from one side."""
    row, number = unfold(np.maximum(conversations["exchanges"], 1))
    rounds = take(conversations, row)
    first, last = number == 0, number >= rounds["exchanges"] - 1
    script = [*_opening(rounds, first), *_exchange(rounds, number), *_closing(rounds, last)]
    fields = {
        name: np.stack([np.broadcast_to(value, len(row)) for value in values])
        for name, values in zip(_Step._fields, zip(*script, strict=True), strict=True)
    }
    in_round, step = np.nonzero(fields.pop("taken").T)
    cell = step * len(row) + in_round
    return {name: field.ravel()[cell] for name, field in fields.items()} | {"row": row[in_round], "opens": step == 0}


def _opening(rounds: Table, first: Array) -> list[_Step]:
    tcp, outcome, server_first = rounds["proto"] == TCP, rounds["outcome"], rounds["server_first"]
    request, response = (np.fromiter(map(len, rounds[side]), np.int64) for side in ("request", "response"))
    datagram = [np.where(tcp, 0, np.maximum(size, rounds["padded_to"])) for size in (request, response)]
    content = np.where(tcp, Content.FILLER, Content.MESSAGE)
    connected = first & tcp & (outcome <= Outcome.ABORTED)
    return [
        _Step(first, True, rounds["flags"], datagram[0], content),
        _Step(first & (outcome < Outcome.UNANSWERED), False, SYN | ACK, datagram[1], content),
        _Step(connected, True, ACK),
        _Step(connected & (response > 0) & server_first, False, PSH | ACK, response, Content.MESSAGE),
        _Step(connected & (request > 0), True, PSH | ACK, request, Content.MESSAGE),
        _Step(connected & (response > 0) & ~server_first, False, PSH | ACK, response, Content.MESSAGE),
    ]


def _exchange(rounds: Table, number: Array) -> list[_Step]:
    talking = (rounds["outcome"] <= Outcome.ABORTED) & (rounds["exchanges"] > 0)
    request, response = rounds["request_bytes"], rounds["response_bytes"]
    # Hashed rather than drawn, so that a conversation is the same whichever others are expanded with it.
    scatter = (rounds["nonce"] % 65_521 + number) ** 2 * 40_503 % 65_537 / 65_537
    pause = rounds["pause"] * (0.5 + scatter) * (number > 0)
    return [
        _Step(talking & (request > 0), True, PSH | ACK, request, pause=pause),
        _Step(talking & (response > 0), False, PSH | ACK, response, pause=pause * (request == 0)),
        _Step(talking & rounds["acknowledged"], request == 0, ACK),
    ]


def _closing(rounds: Table, last: Array) -> list[_Step]:
    tcp, outcome = last & (rounds["proto"] == TCP), rounds["outcome"]
    completed = tcp & (outcome == Outcome.COMPLETED)
    aborted = outcome == Outcome.ABORTED
    reported = last & (rounds["proto"] == UDP) & (outcome >= Outcome.REFUSED)
    return [
        _Step(completed, True, FIN | ACK),
        _Step(completed, False, FIN | ACK),
        _Step(completed, True, ACK),
        _Step(tcp & (aborted | (outcome == Outcome.HALF_OPEN)), True, np.where(aborted, RST | ACK, RST)),
        _Step(tcp & (outcome == Outcome.REFUSED), False, np.where(rounds["flags"] & ACK, RST, RST | ACK)),
        _Step(reported, False, 0, QUOTED_BYTES, Content.ICMP_ERROR),
    ]


def _is_bulk(turns: Table) -> Array:
    bulk: Array = (turns["content"] == Content.FILLER) & (turns["size"] > 0)
    return bulk


def _counts(conversations: Table, turns: Table) -> tuple[Array, Array]:
    """The packets of each turn, and the other side's acknowledgements of them."""
    row = turns["row"]
    segments = np.where(_is_bulk(turns), -(-turns["size"] // SEGMENT_BYTES), 1)
    acks = (conversations["proto"] == TCP)[row] * (segments // SEGMENTS_PER_ACK)
    return np.where(turns["opens"], conversations["tries"][row], segments), acks


def _segments(conversations: Table, turns: Table) -> Table:
    """Cut turns into packets, with the other side's acknowledgements between them."""
    row = turns["row"]
    bulk = _is_bulk(turns)
    sent, acknowledgements = _counts(conversations, turns)
    turn, position = unfold(sent + acknowledgements)

    acks, phase = np.divmod(position * (acknowledgements > 0)[turn], SEGMENTS_PER_ACK + 1)
    is_ack = phase == SEGMENTS_PER_ACK
    size = turns["size"][turn]
    size = np.where(bulk[turn], np.minimum(size - (position - acks) * SEGMENT_BYTES, SEGMENT_BYTES), size)
    return {
        "row": row[turn],
        "from_client": turns["from_client"][turn] ^ is_ack,
        "flags": np.where(is_ack, ACK, turns["flags"][turn]).astype(np.uint8),
        "size": np.where(is_ack, 0, size).astype(np.uint16),
        "content": turns["content"].astype(np.uint8)[turn],
        "repeated": turns["opens"][turn] & (position > 0),
        "wait": _waits(conversations, turns, turn, position),
    }


def _waits(conversations: Table, turns: Table, turn: Array, position: Array) -> Array:
    """Seconds since the conversation's previous packet, as seen beside the client."""
    waits: Array = _segment_gaps(conversations)[turns["row"]][turn]
    waits[position == 0] = _first_waits(conversations, turns)
    retry = turns["opens"][turn] & (position > 0)
    waits[retry] = 2.0 ** (position[retry] - 1)
    return waits


def _first_waits(conversations: Table, turns: Table) -> Array:
    reaction = np.where(turns["from_client"], _REACTION_SECONDS, conversations["round_trip"][turns["row"]])
    return np.where(turns["opens"], 0, reaction + turns["pause"])


def _segment_gaps(conversations: Table) -> Array:
    gaps: Array = SEGMENT_BYTES / conversations["rate"]
    return gaps


def _numbering(packets: Table, nonce: Array, first: Array) -> Table:
    """TCP sequence and acknowledgement numbers and IP ids, each side counting on from its own random start."""
    from_client, flags, repeated = packets["from_client"], packets["flags"], packets["repeated"]
    used = (packets["size"].astype(np.int64) + (flags & (SYN | FIN) > 0)) * ~repeated
    client = nonce + _sum_before(used * from_client, first)
    server = nonce.byteswap() + _sum_before(used * ~from_client, first)
    sent = np.where(from_client, _sum_before(from_client, first), _sum_before(~from_client, first) + (nonce >> 16))
    return {
        "seq": (np.where(from_client, client, server) - repeated).astype(np.uint32),
        "ack": (np.where(from_client, server, client) * (flags & ACK > 0)).astype(np.uint32),
        "ip_id": (nonce + sent).astype(np.uint16),
    }


def _sum_before(values: Array, first: Array) -> Array:
    """For each packet, the sum over the earlier packets of its conversation, which begins at `first`."""
    before = np.cumsum(values) - values
    within: Array = before - before[first]
    return within
