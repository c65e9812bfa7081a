"""Tier 2's model: for each context, a discounted Gaussian mixture with one component per payload class.

A component has its own centre, over payload and header fields, so it stays true while the map drifts beneath it.
"""

import math
from typing import NamedTuple

import numpy as np

from redshank.detect.two_tier.kernels.kohonen import square_distances
from redshank.native.jit import Array, Record, helper, inlined
from redshank.native.machine import fold
from redshank.packets.records import record
from redshank.schema.protocols import SECOND

ENOUGH_PACKETS = 100
USUAL_SURPRISE, FULL_SURPRISE = 10.0, 16.0  # in nats: a packet is odd above the first, and wholly so at the second
_WIDTH = 0.095
_MEMORY_PACKETS = 4000
_CONTEXTS, _WAYS = 4096, 8
_STALE = 7 * 86_400 * SECOND
_MIXER = 0x4B33A62ED433D4A3
_CONTEXT = record(key="i8", time="i8", total="f8", lessons="i8", evicted="i8")
_SPELL = record(first="i8", last="i8", packets="i8")
_SETTLING_PACKETS = 8


class Mixtures(NamedTuple):
    contexts: Array
    weights: Array  # by context and class
    centres: Array  # by context, feature and class
    spells: Array  # by context and class: its current run of odd packets


def new_mixtures(classes: int, features: int) -> Mixtures:
    return Mixtures(
        np.zeros(_CONTEXTS, _CONTEXT),
        np.zeros((_CONTEXTS, classes), np.float32),
        np.zeros((_CONTEXTS, features, classes), np.float32),
        np.zeros((_CONTEXTS, classes), _SPELL),
    )


@inlined
def _first_way(key: int) -> int:
    return (fold(key, _MIXER) >> 20) % (_CONTEXTS // _WAYS) * _WAYS


@inlined
def find_context(mixtures: Mixtures, key: int) -> int:
    """Its slot, or -1."""
    for slot in range(_first_way(key), _first_way(key) + _WAYS):
        if mixtures.contexts[slot].key == key:
            return slot
    return -1


@helper
def add_context(mixtures: Mixtures, key: int, time: int) -> int:
    """It takes the place of the least used of a few, so that a scan cannot push out a busy service."""
    first = _first_way(key)
    weakest, least = first, math.inf
    for slot in range(first, first + _WAYS):
        context = mixtures.contexts[slot]
        worth = context.total if time - context.time < _STALE else 0.0
        if worth < least:
            weakest, least = slot, worth
    context = mixtures.contexts[weakest]
    context.evicted += least >= ENOUGH_PACKETS
    context.key, context.total = key, 0
    mixtures.weights[weakest] = 0
    for spell in mixtures.spells[weakest]:
        spell.packets = 0
    return weakest


@inlined
def oddness(mixtures: Mixtures, slot: int, point: Array, unit: int, distances: Array) -> float:
    """From 0 to 1, by the surprise: minus the logarithm of the mixture's density, whose peak is at most 1."""
    weights, centres, total = mixtures.weights[slot], mixtures.centres[slot], mixtures.contexts[slot].total
    own = 0.0
    for feature in range(len(centres)):
        own += (centres[feature, unit] - point[feature]) ** 2
    if weights[unit] * math.exp(-own / (2 * _WIDTH**2)) > total * math.exp(-USUAL_SURPRISE):
        return 0.0  # nearly always its own class is enough to vouch for it
    square_distances(centres, point, distances)
    density = 1e-30
    for other in range(len(weights)):
        if weights[other] > 0:
            density += weights[other] / total * math.exp(-distances[other] / (2 * _WIDTH**2))
    return min(max((-math.log(density) - USUAL_SURPRISE) / (FULL_SURPRISE - USUAL_SURPRISE), 0.0), 1.0)


@helper
def has_settled(spell: Record, time: int, settling: int) -> bool:
    """Note an odd packet of some class. True once such packets have kept coming for so long, if only daily."""
    if not spell.packets or time - spell.last > 2 * settling:
        spell.first, spell.packets = time, 0
    spell.last = time
    spell.packets += 1
    return bool(time - spell.first > settling and spell.packets > _SETTLING_PACKETS)


@inlined
def learn(mixtures: Mixtures, slot: int, point: Array, unit: int) -> None:
    context, weights, centres = mixtures.contexts[slot], mixtures.weights[slot], mixtures.centres[slot]
    context.total += 1
    weights[unit] += 1
    for feature in range(len(centres)):
        centres[feature, unit] += (point[feature] - centres[feature, unit]) / weights[unit]
    if context.total >= _MEMORY_PACKETS:
        context.total /= 2
        for other in range(len(weights)):
            weights[other] /= 2


@helper
def mean_point(mixtures: Mixtures, slot: int, mean: Array) -> None:
    for feature in range(len(mean)):
        total = 0.0
        for unit in range(mixtures.weights.shape[1]):
            total += mixtures.weights[slot, unit] * mixtures.centres[slot, feature, unit]
        mean[feature] = total / mixtures.contexts[slot].total
