"""The kernel that tells requests from replies, and finds each packet's place in its connection.

The meter knows that only when a flow ends. Here a connection has one slot, chosen by a fixed hash. If another takes
the slot, the first is picked up again as one whose start was missed.
"""

import numpy as np

from redshank.native.jit import Array, Record, inlined, kernel
from redshank.native.machine import fold
from redshank.packets.records import record
from redshank.schema.protocols import ACK, ICMP, ICMPV6, PORT_RANKS, SECOND, SERVICE_PORT, SYN, TCP

TURN = record(ordinal="u4", part="u2", is_reply="?", is_repeat="?")
_DIALOGUE = record(key="i8", time="i8", sent=("u4", 2), next=("u4", 2), part="u2", server="u1", speaker="u1")
_SLOTS = 1 << 20
_PAUSE, _IDLE = SECOND, 3600 * SECOND
_ECHO, _ECHO_V6 = 8, 128
_NOBODY = 2
_WINDOW = 1 << 24  # bytes this far behind the newest are taken to be sent again
_SALT, _MIXER = 0x2D358DCCAA6C78A5, 0x4B33A62ED433D4A3


def new_dialogues() -> Array:
    return np.zeros(_SLOTS, _DIALOGUE)


@inlined
def _end(high: int, low: int, port: int) -> int:
    return fold(fold(fold(high ^ _SALT, _MIXER) ^ low, _MIXER) ^ port, _MIXER)


@inlined
def _is_from_server(packet: Record) -> bool:
    """Of the first packet seen. In doubt, its sender is the client."""
    if packet.flags & SYN:
        return bool(packet.flags & ACK)
    rank = PORT_RANKS[packet.src_port]
    return bool(rank > PORT_RANKS[packet.dst_port] and (packet.proto == TCP or rank >= SERVICE_PORT))


@inlined
def _open(dialogue: Record, key: int, packet: Record, side: int) -> None:
    dialogue.key, dialogue.time, dialogue.speaker = key, packet.time, _NOBODY
    dialogue.server = side if _is_from_server(packet) else 1 - side
    dialogue.sent[0] = dialogue.sent[1] = packet.proto == TCP and not packet.flags & SYN
    dialogue.next[0] = dialogue.next[1] = 0


@inlined
def _speak(dialogue: Record, packet: Record, side: int, turn: Record) -> None:
    if packet.proto == TCP:
        end = packet.sequence + packet.payload & 0xFFFFFFFF
        if dialogue.next[side] and (np.int64(dialogue.next[side]) - end & 0xFFFFFFFF) < _WINDOW:
            turn.is_repeat, turn.ordinal = True, dialogue.sent[side]
            return
        goes_on = dialogue.speaker == side and packet.time - dialogue.time < _PAUSE
        turn.part = dialogue.part = min(dialogue.part + 1, 0xFFFF) if goes_on else 0
        dialogue.next[side] = end
    turn.ordinal = dialogue.sent[side]
    dialogue.sent[side] += 1
    dialogue.speaker, dialogue.time = side, packet.time


@kernel
def follow_dialogues(packets: Array, dialogues: Array, turns: Array) -> None:
    for row in range(len(packets)):
        packet, turn = packets[row], turns[row]
        sender = _end(packet.src_high, packet.src_low, packet.src_port)
        receiver = _end(packet.dst_high, packet.dst_low, packet.dst_port)
        key, side = fold(sender + receiver ^ packet.proto, _MIXER), int(sender > receiver)
        dialogue = dialogues[key & len(dialogues) - 1]
        is_known = dialogue.key == key and packet.time - dialogue.time < _IDLE
        if not is_known or packet.flags & (SYN | ACK) == SYN:
            if not packet.payload and not packet.flags & SYN:
                continue
            _open(dialogue, key, packet, side)
        if packet.proto in (ICMP, ICMPV6):  # an error only ever answers something
            turn.is_reply = packet.src_port != (_ECHO if packet.proto == ICMP else _ECHO_V6)
        else:
            turn.is_reply = side == dialogue.server
        if packet.payload:
            _speak(dialogue, packet, side, turn)
