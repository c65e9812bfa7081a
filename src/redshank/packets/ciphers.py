"""HMAC-SHA256 (FIPS 180-4, RFC 2104) and AES-128 (FIPS 197), for keys that are public. Nothing here keeps a secret.

A library call from Python for each QUIC flow would cost more than all else that the meter does with it.
"""

from math import isqrt

import numpy as np

from redshank.native.jit import Array, Bytes, helper, inlined
from redshank.native.machine import item, rotate, u8

ROUND_KEY_WORDS = 44
_WORD = 0xFFFFFFFF
_PRIMES = [number for number in range(2, 312) if all(number % each for each in range(2, isqrt(number) + 1))]
_FIRST_STATE = np.array([int(prime ** (1 / 2) % 1 * 2**32) for prime in _PRIMES[:8]])
_ROUND_CONSTANTS = np.array([int(prime ** (1 / 3) % 1 * 2**32) for prime in _PRIMES])


def _substitutions() -> Array:
    """The inverse in AES's field, by way of the powers of 3, and then the affine map."""
    powers = [1]
    for _ in range(254):
        powers.append(powers[-1] ^ powers[-1] << 1 ^ (powers[-1] >> 7) * 0x11B)
    inverses = np.zeros(256, np.int64)
    inverses[powers] = [powers[-exponent] for exponent in range(255)]
    spread = inverses ^ inverses << 1 ^ inverses << 2 ^ inverses << 3 ^ inverses << 4
    return np.asarray((spread ^ spread >> 8 ^ 0x63) & 0xFF)


_S_BOX = _substitutions()
_DOUBLED = _S_BOX << 1 ^ (_S_BOX >> 7) * 0x11B
_MIXED = _DOUBLED << 24 | _S_BOX << 16 | _S_BOX << 8 | _DOUBLED ^ _S_BOX


@helper
def _compress(work: Array) -> None:
    """Fold the block in `work[:16]` into the state in `work[64:72]`."""
    for at in range(16, 64):
        early, late = work[at - 15], work[at - 2]
        mixed = (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10)
        work[at] = work[at - 16] + work[at - 7] + mixed & _WORD
    a, b, c, d, e, f, g, h = work[64], work[65], work[66], work[67], work[68], work[69], work[70], work[71]
    for at in range(64):
        first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (e & f ^ ~e & g) + _ROUND_CONSTANTS[at]
        first += work[at]
        second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + (a & b ^ a & c ^ b & c)
        a, b, c, d, e, f, g, h = first + second & _WORD, a, b, c, d + first & _WORD, e, f, g
    state = a, b, c, d, e, f, g, h
    for at in range(8):
        work[64 + at] = work[64 + at] + state[at] & _WORD


@helper
def hmac(key: Array, message: Bytes, work: Array, digest: Array) -> None:
    """`key` and `digest` are eight words each, and may be the same. The message has at most 55 bytes.

    `work` has room for 80 words: a message schedule, a state, and an inner digest.
    """
    for is_outer in range(2):
        for at in range(16):
            work[at] = (key[at] if at < 8 else 0) ^ (0x5C5C5C5C if is_outer else 0x36363636)
        for at in range(8):
            work[72 + at], work[64 + at] = work[64 + at], _FIRST_STATE[at]
        _compress(work)
        size = 32 if is_outer else len(message)
        for at in range(16):
            work[at] = work[72 + at] if is_outer and at < 8 else 0
        for at in range(0 if is_outer else size):
            work[at >> 2] |= u8(message, at) << 24 - 8 * (at & 3)
        work[size >> 2] |= 0x80 << 24 - 8 * (size & 3)
        work[15] = 8 * (64 + size)
        _compress(work)
    for at in range(8):
        digest[at] = work[64 + at]


@helper
def _substitute(a: int, b: int, c: int, d: int) -> int:
    high = item(_S_BOX, a >> 24) << 24 | item(_S_BOX, b >> 16 & 255) << 16
    return int(high | item(_S_BOX, c >> 8 & 255) << 8 | item(_S_BOX, d & 255))


@inlined
def _mix(a: int, b: int, c: int, d: int) -> int:
    high = item(_MIXED, a >> 24) ^ rotate(item(_MIXED, b >> 16 & 255), 8)
    return int(high ^ rotate(item(_MIXED, c >> 8 & 255), 16) ^ rotate(item(_MIXED, d & 255), 24))


@helper
def expand_key(keys: Array) -> None:
    """Work out the round keys from the key in the first four words."""
    constant = 1
    for at in range(4, ROUND_KEY_WORDS):
        word = keys[at - 1]
        if at % 4 == 0:
            word = rotate(_substitute(word, word, word, word), 24) ^ constant << 24
            constant = constant << 1 ^ (constant >> 7) * 0x11B
        keys[at] = keys[at - 4] ^ word


@helper
def encrypt(keys: Array, a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    """One block, as four words."""
    a, b, c, d = a ^ keys[0], b ^ keys[1], c ^ keys[2], d ^ keys[3]
    for at in range(4, 40, 4):
        a, b, c, d = _mix(a, b, c, d), _mix(b, c, d, a), _mix(c, d, a, b), _mix(d, a, b, c)
        a, b, c, d = a ^ keys[at], b ^ keys[at + 1], c ^ keys[at + 2], d ^ keys[at + 3]
    a, b, c, d = _substitute(a, b, c, d), _substitute(b, c, d, a), _substitute(c, d, a, b), _substitute(d, a, b, c)
    return a ^ keys[40], b ^ keys[41], c ^ keys[42], d ^ keys[43]
