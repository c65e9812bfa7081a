"""Sets of rows as bits. A range of levels is the difference of two sets, and a box is their intersection."""

import numpy as np

from redshank.native.jit import Array, inlined, kernel

_PAIRS, _NIBBLES, _BYTES, _ONES = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 0x01))
_1, _2, _4, _56 = (np.uint64(number) for number in (1, 2, 4, 56))


@kernel
def fill(levels: Array, places: Array, firsts: Array, below: Array) -> None:
    """Line `firsts[field] + level` of the zeroed `below` becomes the rows under that level, each at its place."""
    for field in range(len(levels)):
        for row in range(len(places)):
            below[firsts[field] + levels[field, row] + 1, places[row] >> 6] |= _1 << np.uint64(places[row] & 63)
        for line in range(firsts[field] + 1, firsts[field + 1]):
            lower, upper = below[line - 1], below[line]
            for word in range(len(upper)):
                upper[word] |= lower[word]


@kernel
def count(below: Array, firsts: Array, ends: Array, low: Array, high: Array, inside: Array, counts: Array) -> None:
    """For each box, its rows in each class. The words of a class stop at its `ends`; `inside` is scratch space."""
    everything = below[firsts[1] - 1]
    for box in range(len(low)):
        for word in range(len(inside)):
            inside[word] = everything[word]
        for field in range(low.shape[1]):
            start, stop = firsts[field] + low[box, field], firsts[field] + high[box, field]
            if start > firsts[field] or stop < firsts[field + 1] - 1:
                lower, upper = below[start], below[stop]
                for word in range(len(inside)):
                    inside[word] &= upper[word] & ~lower[word]
        for code in range(len(ends)):
            words, total = inside[ends[code - 1] if code else 0 : ends[code]], np.uint64(0)
            for word in range(len(words)):
                total += _popcount(words[word])
            counts[box, code] = total


@inlined
def _popcount(word: np.uint64) -> np.uint64:
    """LLVM knows this idiom, and emits the machine's own instruction."""
    word = word - ((word >> _1) & _PAIRS)
    word = (word & _NIBBLES) + ((word >> _2) & _NIBBLES)
    return np.uint64((((word + (word >> _4)) & _BYTES) * _ONES) >> _56)
