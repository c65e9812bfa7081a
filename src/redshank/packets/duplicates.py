"""Spots the second copy of a packet that a mirror port saw both entering and leaving a switch.

A mirror doubles everything on a path, while hosts repeat a packet exactly only now and then. So a repeat is a copy
unless many packets between the same addresses have lately come alone.
"""

from typing import NamedTuple

import numpy as np

from redshank.native.jit import Array, Bytes, Record, inlined
from redshank.native.machine import le64, u8
from redshank.packets.links import LINK_ETHERNET, LINK_NFLOG
from redshank.packets.network import address_hash, mix
from redshank.packets.records import record

_RECENT, _PATHS = 1 << 12, 1 << 8
_MOST_COPIES = 3  # more than this is a sender that repeats itself, such as a crude flood
_SIMULTANEOUS = 50  # microseconds: quicker than a relay
_DOUBT_LIMIT, _MOST_DOUBT, _DOUBT_PER_REPEAT = 40, 48, 4
_SIGHTING = record(fingerprint="i4", repeats="u2", dropped="u2", time="i8")


class Sightings(NamedTuple):
    recent: Array
    doubts: Array  # by path: how surely it is not mirrored
    is_mirrored: Array  # whether any unicast packet was


def new_sightings() -> Sightings:
    return Sightings(np.zeros(_RECENT, _SIGHTING), np.zeros(_PATHS, np.int32), np.zeros(1, np.bool_))


@inlined
def fingerprint(segment: Bytes, packet: Record, ip_fields: int) -> int:
    """Covers what a router leaves alone. The first 32 bytes hold the sequence numbers, checksum and TCP time stamps."""
    path = address_hash(packet)
    state = mix(path, ip_fields)  # if merely added, an IP ID that counts up would cancel a port that does
    for at in range(0, min(len(segment), 32) - 7, 8):
        state = mix(state, le64(segment, at))
    return state & -_PATHS | path & _PATHS - 1


@inlined
def times_to_count(sightings: Sightings, data: Bytes, found: Record, fingerprint: int, window: int) -> int:
    """1 for a new packet and 0 for a copy; more to give back the copies of one that proves to be sent over and over."""
    if found.link == LINK_NFLOG:  # a firewall's log, with an entry for each rule that matched
        return 1
    doubts, path = sightings.doubts, fingerprint & _PATHS - 1
    sighting, check = sightings.recent[fingerprint >> 8 & _RECENT - 1], (fingerprint >> 32) ^ found.section
    if sighting.fingerprint != check or abs(found.time - sighting.time) >= window:
        sighting.fingerprint, sighting.repeats, sighting.dropped, sighting.time = check, 0, 0, found.time
        doubts[path] = min(doubts[path] + 1, _MOST_DOUBT)
        return 1
    is_simultaneous, sighting.time = found.time - sighting.time <= _SIMULTANEOUS, found.time
    if sighting.repeats + 1 >= _MOST_COPIES:
        dropped, sighting.dropped = sighting.dropped, 0
        return 1 + int(dropped)
    sighting.repeats += 1
    is_copy = doubts[path] < _DOUBT_LIMIT
    doubts[path] = max(doubts[path] - _DOUBT_PER_REPEAT, 0)
    if found.link == LINK_ETHERNET and u8(data, found.at) & 1:
        is_copy &= is_simultaneous or sightings.is_mirrored[0]  # relays repeat what is sent to a group
    else:
        sightings.is_mirrored[0] |= is_copy
    sighting.dropped += is_copy
    return 1 - int(is_copy)
