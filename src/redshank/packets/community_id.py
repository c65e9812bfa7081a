"""Community ID, version 1: the flow hash that Zeek, Suricata and Wireshark share.

SHA-1 is done here because the message always fits one block, and a call to hashlib per flow is ten times slower.
"""

import numpy as np
import polars as pl

from redshank.native.jit import Array, Bytes, helper, inlined, kernel
from redshank.native.machine import be32
from redshank.schema.addresses import split_halves
from redshank.schema.protocols import ICMP, ICMP_COUNTERPARTS, ICMPV6, SCTP, TCP, UDP

_WORD = 0xFFFFFFFF


def community_ids(flows: pl.DataFrame, seed: int = 0) -> pl.Series:
    """One ID for each row of a table with the endpoint columns."""
    parts = [*split_halves(pl.col("src_ip")), *split_halves(pl.col("dst_ip"))]
    parts += [pl.col(name).fill_null(0).cast(pl.Int64) for name in ("src_port", "dst_port", "proto")]
    rows = flows.select(part.alias(str(number)) for number, part in enumerate(parts)).to_numpy(order="c", writable=True)
    digests = np.zeros((len(flows), 20), np.uint8)
    _digest_flows(rows, seed, np.zeros(64, np.uint8), np.zeros(80, np.int64), digests)
    # NumPy's byte strings lose their trailing zeros, so go through an array type.
    encoded = pl.Series(digests).cast(pl.List(pl.UInt8)).cast(pl.Binary).bin.encode("base64")
    return ("1:" + encoded).alias("community_id")


@helper
def _put(block: Bytes, at: int, value: int, size: int) -> int:
    for index in range(size):
        block[at + index] = value >> 8 * (size - 1 - index) & 0xFF
    return at + size


@inlined
def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> 32 - bits) & _WORD


@helper
def _sha1(block: Bytes, size: int, words: Array, digest: Bytes) -> None:
    for at in range(size, 62):
        block[at] = 0x80 if at == size else 0
    _put(block, 62, 8 * size, 2)
    initial = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)
    a, b, c, d, e = initial
    for step in range(80):
        if step < 16:
            words[step] = be32(block, 4 * step)
        else:
            words[step] = _rotate(words[step - 3] ^ words[step - 8] ^ words[step - 14] ^ words[step - 16], 1)
        if step < 20:
            mixed = (b & c | ~b & d) + 0x5A827999
        elif 40 <= step < 60:
            mixed = (b & c | b & d | c & d) + 0x8F1BBCDC
        else:
            mixed = (b ^ c ^ d) + (0x6ED9EBA1 if step < 40 else 0xCA62C1D6)
        a, b, c, d, e = _rotate(a, 5) + mixed + e + words[step] & _WORD, a, _rotate(b, 30), c, d
    for index, word in enumerate((a, b, c, d, e)):
        _put(digest, 4 * index, initial[index] + word, 4)


@kernel
def _digest_flows(rows: Array, seed: int, block: Bytes, words: Array, digests: Array) -> None:
    for index in range(len(rows)):
        row = rows[index]
        source, destination, protocol = (row[0], row[1], row[4]), (row[2], row[3], row[5]), row[6]
        is_one_way = False
        if protocol in (ICMP, ICMPV6):
            counterpart = int(ICMP_COUNTERPARTS[int(protocol == ICMPV6), row[4] & 0xFF])
            is_one_way = counterpart < 0
            destination = row[2], row[3], row[5] if is_one_way else counterpart
        sign = -1 << 63  # flipping it orders signed halves as unsigned
        in_order = (row[0] ^ sign, row[1] ^ sign, row[4]) < (row[2] ^ sign, row[3] ^ sign, destination[2])
        if not (is_one_way or in_order):
            source, destination = destination, source
        at = _put(block, 0, seed, 2)
        for high, low, _ in (source, destination):
            is_ipv4 = high == 0 and low >> 32 == 0xFFFF
            at = _put(block, at, low, 4) if is_ipv4 else _put(block, _put(block, at, high, 8), low, 8)
        at = _put(block, at, protocol << 8, 2)
        if protocol in (TCP, UDP, SCTP, ICMP, ICMPV6):
            at = _put(block, at, source[2] << 16 | destination[2], 4)
        _sha1(block, at, words, digests[index])
