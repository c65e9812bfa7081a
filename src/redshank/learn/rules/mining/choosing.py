"""Thousands of rules hold, and most repeat each other. This keeps the few that rule out the most."""

from typing import NamedTuple

import numpy as np

_LEAST_NEW = 0.005  # of the probes
_BREACH_COST = 2


class Demands(NamedTuple):
    rows: int  # the support, in rows
    confidence: float


def most_telling(caught: np.ndarray, breach_shares: np.ndarray, most: int) -> list[int]:
    """One rule after another, each catching the most probes that those before it let pass.

    A probe is a benign row that was tampered with, and `caught` has a line of packed bits for each rule. A rule pays
    for the real rows that break it, so one that catches probes only by chance is never chosen.
    """
    probes, chosen = 8 * caught.shape[1], list[int]()
    passed = np.full(caught.shape[1], 0xFF, np.uint8)
    while len(chosen) < min(most, len(caught)):
        gains = np.bitwise_count(caught & passed).sum(axis=1) / probes - _BREACH_COST * breach_shares
        if gains.max() < _LEAST_NEW:
            break
        chosen.append(int(gains.argmax()))
        passed &= ~caught[chosen[-1]]
    return chosen
