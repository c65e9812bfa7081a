"""QUIC Initial packets, by way of a slow and obvious AES. The authentication tag is left at zero."""

import hmac
from functools import cache, lru_cache, reduce
from operator import xor

from tests.support.messages import sized

VERSIONS = {
    1: (1, 0xC0, "38762cf7f55934b34d179ae6a4c80cadccbb7f0a", b"quic"),
    2: (0x6B3343CF, 0xD0, "0dede3def700a6db819381be6e269dcbf9bd2ed9", b"quicv2"),
}


@cache
def _times(a, b):
    return (a if b & 1 else 0) ^ _times(a << 1 ^ (a >> 7) * 0x11B, b >> 1) if b else 0


def _substitute(byte):
    inverse = next((each for each in range(256) if _times(byte, each) == 1), 0)
    return reduce(xor, ((inverse << bits | inverse >> 8 - bits) & 255 for bits in range(5)), 0x63)


_S_BOX = [_substitute(byte) for byte in range(256)]


def _xor(one, other):
    return bytes(map(xor, one, other))


@lru_cache
def _aes(key, block):
    state, constant = _xor(block, key), 1
    for number in range(10):
        state = [_S_BOX[state[at * 5 % 16]] for at in range(16)]
        if number < 9:
            state = [
                reduce(xor, (_times(state[at & 12 | at + step & 3], by) for step, by in enumerate((2, 3, 1, 1))))
                for at in range(16)
            ]
        words = [_xor([_S_BOX[key[at]] for at in (13, 14, 15, 12)], (constant, 0, 0, 0))]
        for at in range(0, 16, 4):
            words.append(_xor(words[-1], key[at : at + 4]))
        key, constant = b"".join(words[1:]), _times(constant, 2)
        state = _xor(state, key)
    return state


def _expand(secret, label, size):
    return hmac.digest(secret, size.to_bytes(2) + sized(b"tls13 " + label, 1) + b"\0\1", "sha256")[:size]


def _number(value):
    return (0x4000 | value).to_bytes(2)


def crypto_frame(hello, start, end):
    return b"\x06" + _number(start) + _number(len(hello[start:end])) + hello[start:end]


def initial(frames, version=1, number=0, width=1, connection=b"first id", named=None):
    """`connection` gives the keys; the header names another ID once the server has chosen one."""
    code, kind, salt, label = VERSIONS[version]
    secret = _expand(hmac.digest(bytes.fromhex(salt), connection, "sha256"), b"client in", 32)
    key, mask_key = (_expand(secret, label + name, 16) for name in (b" key", b" hp"))
    nonce = _xor(_expand(secret, label + b" iv", 12), number.to_bytes(12))
    stream = b"".join(_aes(key, nonce + (2 + block).to_bytes(4)) for block in range(len(frames) // 16 + 1))
    body = number.to_bytes(width) + _xor(frames, stream) + bytes(16)
    mask = _aes(mask_key, body[4:20])
    header = bytes([(kind | width - 1) ^ mask[0] & 15]) + code.to_bytes(4) + sized(named or connection, 1)
    return header + b"\0" + sized(b"token", 1) + _number(len(body)) + _xor(body[:width], mask[1:]) + body[width:]
