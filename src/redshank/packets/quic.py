"""Decrypts a QUIC client's Initial packets (RFC 9001 and 9369), whose keys follow from their own header.

The authentication tag is not checked: what was damaged does not parse as a ClientHello.
"""

import numpy as np

from redshank.native.jit import Array, Bytes, Record, helper
from redshank.native.machine import ZERO, be32, u8
from redshank.packets.ciphers import ROUND_KEY_WORDS, encrypt, expand_key, hmac
from redshank.packets.hellos import LONGEST_HELLO, Hellos, add_piece, read_draft

_VERSION_2 = 0x6B3343CF
_SALTS = np.array(
    [
        np.frombuffer(bytes.fromhex(salt).ljust(32, b"\0"), ">u4")
        for salt in ("38762cf7f55934b34d179ae6a4c80cadccbb7f0a", "0dede3def700a6db819381be6e269dcbf9bd2ed9")
    ],
    np.int64,
)
_PAYLOAD_KEY, _HEADER_KEY, _NONCE, _SECRET, _WORK = 0, ROUND_KEY_WORDS, 88, 96, 104  # places among a draft's keys
_PADDING, _PING, _ACK, _ACK_WITH_ECN, _CRYPTO = 0, 1, 2, 3, 6
_TAG, _LONGEST_ID = 16, 20


def _label(text: str, size: int) -> list[int]:
    """The message from which HKDF-Expand-Label makes its first block, after a byte with its length."""
    message = [0, size, 6 + len(text), *b"tls13 ", *text.encode(), 0, 1]
    return [len(message), *message, *bytes(31 - len(message))]


_LABELS = np.array(
    [
        [_label("client in", 32), _label(f"{name} key", 16), _label(f"{name} hp", 16), _label(f"{name} iv", 12)]
        for name in ("quic", "quicv2")
    ],
    np.uint8,
)
_DERIVED = (_SECRET, _PAYLOAD_KEY, _HEADER_KEY, _NONCE)


@helper
def is_initial(packet: Bytes) -> bool:
    if len(packet) < 7 + _LONGEST_ID or u8(packet, 5) > _LONGEST_ID:
        return False
    kind, version = u8(packet, 0) >> 4 & 0b1011, be32(packet, 1)
    return (version == 1 and kind == 0b1000) or (version == _VERSION_2 and kind == 0b1001)


@helper
def derive_keys(packet: Bytes, keys: Array) -> None:
    """Later Initials keep these keys, though they may name another connection ID."""
    version, secret, work = int(be32(packet, 1) == _VERSION_2), keys[_SECRET:], keys[_WORK:]
    for at in range(8):
        secret[at] = _SALTS[version, at]
    hmac(secret, packet[6 : 6 + u8(packet, 5)], work, secret)
    for index in range(4):
        label = _LABELS[version, index]
        hmac(secret, label[1 : 1 + u8(label, 0)], work, keys[_DERIVED[index] :])
    expand_key(keys[_PAYLOAD_KEY:])
    expand_key(keys[_HEADER_KEY:])


@helper
def _number(data: Bytes, at: int) -> tuple[int, int]:
    """A variable-length integer and the offset after it, which lies beyond the data if it is cut off."""
    if at >= len(data) or at + (1 << (u8(data, at) >> 6)) > len(data):
        return 0, len(data) + 1
    value, end = u8(data, at) & 0x3F, at + (1 << (u8(data, at) >> 6))
    for index in range(at + 1, end):
        value = value << 8 | u8(data, index)
    return value, end


@helper
def _protected_part(packet: Bytes) -> tuple[int, int]:
    """Where the packet number starts and the packet ends."""
    at = 6 + u8(packet, 5)
    token, at = _number(packet, at + 1 + u8(packet, at))
    size, at = _number(packet, at + token)
    return at, at + size


@helper
def _decrypt(first_byte: int, body: Bytes, keys: Array, plain: Bytes) -> int:
    mask = encrypt(keys[_HEADER_KEY:], be32(body, 4), be32(body, 8), be32(body, 12), be32(body, 16))
    width = ((first_byte ^ mask[0] >> 24) & 3) + 1
    number = (be32(body, 0) ^ (mask[0] << 8 & 0xFFFFFFFF | mask[1] >> 24)) >> 32 - 8 * width
    size = min(len(body) - width - _TAG, LONGEST_HELLO)
    for start in range(0, size, 16):
        stream = encrypt(keys, keys[_NONCE], keys[_NONCE + 1], keys[_NONCE + 2] ^ number, 2 + start // 16)
        for word in range(4):  # may run on into the tag
            clear = be32(body, width + start + 4 * word) ^ stream[word]
            for byte in range(4):
                plain[np.uint64(start + 4 * word + byte)] = clear >> 24 - 8 * byte & 255
    return size


@helper
def _add_frames(hellos: Hellos, flow: Record, frames: Bytes) -> None:
    at = ZERO
    while at < len(frames):
        kind, at = u8(frames, at), at + 1
        if kind == _CRYPTO:
            offset, at = _number(frames, at)
            size, at = _number(frames, at)
            add_piece(hellos, flow, offset, frames[at : at + size])
            at += size
        elif kind in (_ACK, _ACK_WITH_ECN):
            ranges, at = _number(frames, _number(frames, _number(frames, at)[1])[1])
            for _ in range(1 + 2 * min(ranges, len(frames)) + 3 * (kind == _ACK_WITH_ECN)):
                at = _number(frames, at)[1]
        elif kind not in (_PADDING, _PING):
            return


@helper
def add_datagram(hellos: Hellos, flow: Record, datagram: Bytes) -> tuple[int, int]:
    """Add the Initials in a datagram to the flow's draft. Returns where the name is in its text, or an empty range."""
    while is_initial(datagram):
        start, end = _protected_part(datagram)
        if end > len(datagram) or end - start < 4 + _TAG:
            break
        size = _decrypt(u8(datagram, 0), datagram[start:end], hellos.keys[flow.hello], hellos.scratch)
        _add_frames(hellos, flow, hellos.scratch[:size])
        datagram = datagram[end:]
    draft = hellos.drafts[flow.hello]
    return read_draft(draft, hellos.text[flow.hello][: draft.whole])
