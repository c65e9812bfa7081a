"""Evaluates expression trees of fuzzy terms, for a tile of rows at a time.

A tree has `LEAVES` terms, and is worked out in place: `joins[leaf]` says how the branch that starts at this leaf joins
the one to its left. A term is (input * SETS + set) * 2, and one more if it is negated.
"""

import numpy as np

from redshank.native.jit import Array, inlined, kernel

SETS, LEAVES = 5, 8
UNUSED, AND, OR = range(3)
JOINING_ORDER = (1, 3, 5, 7, 2, 6, 4)
TRUE = 255  # while rules evolve, truths are bytes, so that one instruction joins 32 of them
_ONE = np.float32(1)
_DOUBTFUL, _SURE = np.uint8(104), np.uint8(168)
FULL_CREDIT = int(_SURE - _DOUBTFUL)


@kernel
def locate(values: Array, usual: float, peaks: tuple[float, ...], positions: Array) -> None:
    """Each value's position along the peaks, as a sum of ramps, which runs on vectors. NaN counts as `usual`."""
    for row in range(len(values)):
        value, position = usual if np.isnan(values[row]) else values[row], 0.0
        for below in range(SETS - 1):
            position += min(max((value - peaks[below]) * (1 / (peaks[below + 1] - peaks[below])), 0.0), 1.0)
        positions[row] = position


@kernel
def truths(rows: Array, terms: Array, joins: Array, work: Array, found: Array) -> None:
    """`found[rule, row]` is how true the rule's condition is. `work` has a line for each leaf, as long as a tile."""
    for first in range(0, len(rows), work.shape[1]):
        tile = rows[first : first + work.shape[1]]
        for rule in range(len(terms)):
            for leaf in range(LEAVES):
                if _is_used(joins[rule], leaf):
                    _memberships(tile, terms[rule, leaf], work[leaf])
            _join(joins[rule], work, len(tile))
            line = found[rule, first : first + len(tile)]
            for row in range(len(line)):
                line[row] = work[0, row]


@kernel
def earnings(table: Array, stakes: Array, terms: Array, joins: Array, work: Array, earned: Array, sizes: Array) -> None:
    """Add to `earned` the stakes of the rows that each rule matches, in part where its truth is near one half.

    `table[tile, term // 2]` holds truths, and `stakes[tile]` those rows' stakes. `sizes` gets the terms in use.
    """
    for tile in range(len(table)):
        for rule in range(len(terms)):
            sizes[rule] = 0
            for leaf in range(LEAVES):
                if _is_used(joins[rule], leaf):
                    _fetch(table[tile, terms[rule, leaf] >> 1], np.uint8(TRUE * (terms[rule, leaf] & 1)), work[leaf])
                    sizes[rule] += 1
            _join(joins[rule], work, work.shape[1])
            earned[rule] += _earned(work[0], stakes[tile])


@inlined
def _is_used(joins: Array, leaf: int) -> bool:
    while leaf and joins[leaf] != UNUSED:
        leaf &= leaf - 1
    return leaf == 0


@inlined
def _memberships(tile: Array, term: int, line: Array) -> None:
    """An input is a position along the sets: the set of that number is wholly true there, and its neighbours false."""
    column, peak = term // (2 * SETS), np.float32(term // 2 % SETS)
    for row in range(len(tile)):
        outside = min(abs(tile[row, column] - peak), _ONE)
        line[row] = outside if term & 1 else _ONE - outside


@inlined
def _join(joins: Array, work: Array, length: int) -> None:
    for leaf in JOINING_ORDER:
        if _is_used(joins, leaf):
            left, right = work[leaf & (leaf - 1)], work[leaf]
            if joins[leaf] == AND:
                for row in range(length):
                    left[row] = min(left[row], right[row])
            else:
                for row in range(length):
                    left[row] = max(left[row], right[row])


@inlined
def _fetch(source: Array, flipped: np.uint8, line: Array) -> None:
    for row in range(len(line)):
        line[row] = source[row] ^ flipped


@inlined
def _earned(line: Array, stakes: Array) -> int:
    total = np.int32(0)
    for row in range(len(line)):
        credit = np.uint8(min(max(line[row], _DOUBTFUL), _SURE) - _DOUBTFUL)
        total = np.int32(total + np.int32(np.int32(credit) * np.int32(stakes[row])))
    return int(total)
