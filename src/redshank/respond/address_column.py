"""Prints a whole column of addresses, as `address_text` prints one."""

import numpy as np
import polars as pl

from redshank.native.jit import Array, Bytes, inlined, kernel
from redshank.schema.addresses import split_halves

_LONGEST = 40
_DOT, _COLON, _NEWLINE, _ZERO, _LETTER_A = b".:\n0a"


def address_texts(addresses: pl.Series) -> pl.Series:
    if addresses.is_empty():
        return pl.Series(addresses.name, dtype=pl.String)
    high, low = (
        pl.select(half).to_series().to_numpy(writable=True) for half in split_halves(pl.lit(addresses).fill_null(0))
    )
    lines = np.empty(_LONGEST * len(addresses), np.uint8)
    texts = pl.read_lines(lines[: _print_all(high, low, lines)].tobytes()).to_series().alias(addresses.name)
    return texts.set(addresses.is_null(), None) if addresses.has_nulls() else texts


@inlined
def _print_number(number: int, base: int, lines: Bytes, at: int) -> int:
    end = at + 1 + (number >= base) + (number >= base * base) + (number >= base * base * base)
    for place in range(end - 1, at - 1, -1):
        digit, number = number % base, number // base
        lines[place] = digit + (_ZERO if digit < 10 else _LETTER_A - 10)
    return end


@inlined
def _group(high: int, low: int, index: int) -> int:
    return (high if index < 4 else low) >> 48 - 16 * (index & 3) & 0xFFFF


@inlined
def _print_ipv6(high: int, low: int, lines: Bytes, at: int) -> int:
    """The first of the longest runs of two or more zero groups becomes `::`."""
    gap, gap_end, run = 8, 9, 0
    for index in range(8):
        run = 0 if _group(high, low, index) else run + 1
        if run > gap_end - gap:
            gap, gap_end = index + 1 - run, index + 1
    for index in range(8):
        if not gap <= index < gap_end:
            at = _print_number(_group(high, low, index), 16, lines, at)
        for _ in range(2 if index == gap == 0 else int(index == gap or (index < 7 and not gap < index < gap_end))):
            lines[at], at = _COLON, at + 1
    return at


@kernel
def _print_all(high: Array, low: Array, lines: Bytes) -> int:
    at = 0
    for row in range(len(low)):
        if high[row] == 0 and low[row] >> 32 == 0xFFFF:
            for shift in range(24, -8, -8):
                at = _print_number(low[row] >> shift & 0xFF, 10, lines, at) + 1
                lines[at - 1] = _DOT
        else:
            at = _print_ipv6(high[row], low[row], lines, at) + 1
        lines[at - 1] = _NEWLINE
    return at
