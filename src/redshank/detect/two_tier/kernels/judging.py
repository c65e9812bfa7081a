"""The kernel that takes each packet through both tiers, and only then learns from it."""

import math
from typing import NamedTuple

import numpy as np

from redshank.detect.two_tier.kernels.kohonen import DRIFT_RADIUS, DRIFT_RATE, adapt, best_unit
from redshank.detect.two_tier.kernels.mixtures import (
    ENOUGH_PACKETS,
    Mixtures,
    add_context,
    find_context,
    has_settled,
    learn,
    mean_point,
    oddness,
)
from redshank.native.jit import Array, inlined, kernel

_WINDOWS = 1 << 16
_DRIFT_EVERY = 8  # packets of a context: adapting the map costs more than all the rest
_TOLERATED = 0.25  # so that the edges of what is usual can move


class Subjects(NamedTuple):
    """Packets, as columns. The last feature of each point is left for the kernel to fill in."""

    points: Array
    times: Array
    contexts: Array
    stand_ins: Array  # the context to go by while a packet's own is too new
    pairs: Array  # a hash of the client, the server, the service and the direction


class Verdicts(NamedTuple):
    classes: Array
    oddness: Array  # negative where the context is too new to judge by
    window: Array  # the mean oddness of the pair's latest packets
    usual: Array  # the context's mean point, for odd packets only


class Windows(NamedTuple):
    pairs: Array
    recent: Array


def new_windows(length: int) -> Windows:
    return Windows(np.zeros(_WINDOWS, np.int64), np.zeros((_WINDOWS, length), np.float32))


@inlined
def _roll(windows: Windows, pair: int, odd: float) -> float:
    """Only a pair that has sent something odd takes up a window."""
    slot = pair & _WINDOWS - 1
    recent = windows.recent[slot]
    if windows.pairs[slot] != pair:
        if not odd:
            return 0.0
        windows.pairs[slot] = pair
        recent[:] = 0
    total = odd
    for age in range(len(recent) - 1, 0, -1):
        recent[age] = recent[age - 1]
        total += recent[age]
    recent[0] = odd
    return total / len(recent)


@inlined
def _teacher(mixtures: Mixtures, slot: int, stand_in: int) -> int:
    """The context with enough to judge by, or -1."""
    if mixtures.contexts[slot].total < ENOUGH_PACKETS:
        slot = find_context(mixtures, stand_in)
    return slot if slot >= 0 and mixtures.contexts[slot].total >= ENOUGH_PACKETS else -1


@kernel
def judge_packets(
    packets: Subjects,
    trusted: int,
    settling: int,
    units: Array,
    mixtures: Mixtures,
    windows: Windows,
    distances: Array,
    verdicts: Verdicts,
) -> None:
    """The first `trusted` packets are learnt without being judged."""
    for row in range(len(packets.points)):
        point, time = packets.points[row], packets.times[row]
        unit = verdicts.classes[row] = best_unit(units, point, distances)
        point[-1] = math.sqrt(distances[unit]) / 2  # the quantisation error, which repeats some of the other features
        slot = find_context(mixtures, packets.contexts[row])
        if slot < 0:
            slot = add_context(mixtures, packets.contexts[row], time)
        mixtures.contexts[slot].time = time
        teacher = _teacher(mixtures, slot, packets.stand_ins[row]) if row >= trusted else -1
        odd = oddness(mixtures, teacher, point, unit, distances) if teacher >= 0 else -1.0
        if odd > 0 and teacher != slot and mixtures.contexts[slot].total:
            odd = min(odd, oddness(mixtures, slot, point, unit, distances))
        if odd > 0:
            mean_point(mixtures, teacher, verdicts.usual[row])
        window = _roll(windows, packets.pairs[row], odd) if teacher >= 0 else 0.0
        verdicts.oddness[row], verdicts.window[row] = odd, window
        is_suspect = max(odd, window) >= _TOLERATED
        if not is_suspect or (odd > 0 and has_settled(mixtures.spells[slot, unit], time, settling)):
            learn(mixtures, slot, point, unit)
            mixtures.contexts[slot].lessons += 1
            if mixtures.contexts[slot].lessons % _DRIFT_EVERY == 0:
                adapt(units, point, unit, DRIFT_RATE, DRIFT_RADIUS)
