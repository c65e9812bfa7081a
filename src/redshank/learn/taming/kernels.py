"""Turns columns into inputs. Only exactly rounded arithmetic is used, so every machine gives the same bits."""

import numpy as np

from redshank.native.jit import Array, inlined, kernel

_LARGEST = 5e21  # where infinity lands: beyond any count or rate
_ROOT_HALF_BITS, _FRACTION_BITS = 0x3F3504F3, 23
_ONE, _TWO, _LN2 = np.float32(1), np.float32(2), np.float32(np.log(2))
_THIRD, _FIFTH, _SEVENTH, _NINTH = (np.float32(1 / odd) for odd in (3, 5, 7, 9))
_TILE = 64


@kernel
def tame(values: Array, usual: float, centre: float, scale: float, tamed: Array) -> None:
    """The signed logarithm of each value, less `centre` and over `scale`. NaN counts as `usual`."""
    middle, factor = np.float32(centre), np.float32(1 / scale)
    for row in range(len(values)):
        value = usual if np.isnan(values[row]) else values[row]
        size = _log1p(np.float32(abs(value) if abs(value) < _LARGEST else _LARGEST))
        tamed[row] = ((-size if value < 0 else size) - middle) * factor


@inlined
def _log1p(value: np.float32) -> np.float32:
    """Unlike the C library's, this runs on vectors. It splits off a power of two, and sums the series of artanh."""
    bits = np.float32(_ONE + value).view(np.int32)
    power = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> _FRACTION_BITS)
    rest = np.int32(bits - np.int32(power << _FRACTION_BITS)).view(np.float32) - _ONE
    rest = rest if power else value
    ratio = rest / (_TWO + rest)
    square = ratio * ratio
    series = _ONE + square * (_THIRD + square * (_FIFTH + square * (_SEVENTH + square * _NINTH)))
    return np.float32(_TWO * ratio * series + np.float32(power) * _LN2)


@kernel
def look_up(hashes: Array, known: Array, codes: Array, first: int, hot: Array) -> None:
    """Find each hash in the open table `known`, whose empty slots hold zero. `codes` has a code for every slot."""
    mask = np.uint64(len(known) - 1)
    for row in range(len(hashes)):
        slot = hashes[row] & mask
        while known[slot] != hashes[row] and known[slot]:
            slot = (slot + np.uint64(1)) & mask
        hot[row] = first + codes[slot]


@kernel
def lay_out(numbers: Array, hot: Array, rows: Array) -> None:
    """Fill in `rows` from columns: the tamed `numbers`, and for each category the input that is `hot`."""
    for first in range(0, len(rows), _TILE):
        tile = rows[first : first + _TILE]
        for row in range(len(tile)):
            rest = tile[row, len(numbers) :]
            for cell in range(len(rest)):
                rest[cell] = 0
        for column in range(len(numbers)):
            values = numbers[column, first : first + _TILE]
            for row in range(len(tile)):
                tile[row, column] = values[row]
        for column in range(len(hot)):
            places = hot[column, first : first + _TILE]
            for row in range(len(tile)):
                tile[row, places[row]] = 1
