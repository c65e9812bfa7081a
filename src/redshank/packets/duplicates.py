"""Spots the second copy of a packet that a mirror port saw both entering and leaving a switch."""

import numpy as np

from redshank.native.jit import Array, Bytes, Record, inlined
from redshank.native.machine import le64
from redshank.packets.network import address_hash, mix
from redshank.packets.records import record

_RECENT = 1 << 13
_MOST_COPIES = 3  # more than this is a sender that repeats itself, such as a crude flood
_SIGHTING = record(fingerprint="i8", time="i8", copies="i8")


def new_sightings() -> Array:
    return np.zeros(_RECENT, _SIGHTING)


@inlined
def fingerprint(segment: Bytes, packet: Record, ip_fields: int) -> int:
    """Covers what a router leaves alone. The first 32 bytes hold the sequence numbers, checksum and TCP time stamps."""
    state = address_hash(packet) + ip_fields
    for at in range(0, min(len(segment), 32) - 7, 8):
        state = mix(state, le64(segment, at))
    return state


@inlined
def times_to_count(sightings: Array, fingerprint: int, time: int, window: int) -> int:
    """1 for a new packet and 0 for a copy; more to give back the copies of one that proves to be sent over and over."""
    sighting = sightings[fingerprint & _RECENT - 1]
    # Equal times show a coarse or missing clock, by which a retransmission would pass for a copy.
    if sighting.fingerprint != fingerprint or not 0 < abs(time - sighting.time) < window:
        sighting.fingerprint, sighting.copies = fingerprint, 0
    sighting.time = time
    sighting.copies += 1
    if sighting.copies == _MOST_COPIES + 1:
        return _MOST_COPIES
    return 0 if 1 < sighting.copies <= _MOST_COPIES else 1
