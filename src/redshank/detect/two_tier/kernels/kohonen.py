"""Tier 1: a self-organising map (Kohonen 1982). `units[feature, unit]` are prototypes on a square grid, row by row."""

import math

import numpy as np

from redshank.native.jit import Array, helper, inlined, kernel

_FIRST_RATE = 0.5
DRIFT_RATE, DRIFT_RADIUS = 0.02, 0.7
"""Where the schedule of training ends, and stays."""


@inlined
def square_distances(centres: Array, point: Array, distances: Array) -> None:
    """From a point to each column of `centres`, over as many features as those have."""
    distances[:] = 0
    for feature in range(len(centres)):
        value, row = point[feature], centres[feature]
        for unit in range(len(distances)):
            gap = row[unit] - value
            distances[unit] += gap * gap


@inlined
def best_unit(units: Array, point: Array, distances: Array) -> int:
    square_distances(units, point, distances)
    best, least = 0, distances[0]
    for unit in range(1, len(distances)):
        if distances[unit] < least:
            best, least = unit, distances[unit]
    return best


@helper
def adapt(units: Array, point: Array, winner: int, rate: float, radius: float) -> None:
    """Pull the winner towards the point, and its neighbours on the grid less so."""
    side, reach = round(math.sqrt(units.shape[1])), int(2.5 * radius)
    y, x = divmod(winner, side)
    for row in range(max(y - reach, 0), min(y + reach + 1, side)):
        for column in range(max(x - reach, 0), min(x + reach + 1, side)):
            unit = row * side + column
            pull = np.float32(rate * math.exp(-((row - y) ** 2 + (column - x) ** 2) / (2 * radius**2)))
            for feature in range(len(units)):
                units[feature, unit] += pull * (point[feature] - units[feature, unit])


@kernel
def organise(units: Array, points: Array, order: Array, distances: Array) -> None:
    """Train on the points in this order, with a neighbourhood that shrinks from half the map to next door."""
    widest = max(math.sqrt(units.shape[1]) / 2, DRIFT_RADIUS)
    for step in range(len(order)):
        point, done = points[order[step]], step / len(order)
        rate, radius = _FIRST_RATE * (DRIFT_RATE / _FIRST_RATE) ** done, widest * (DRIFT_RADIUS / widest) ** done
        adapt(units, point, best_unit(units, point, distances), rate, radius)
