"""The kernel that reduces a payload to its first bytes, and to counts of the kinds of byte in it."""

import string

import numpy as np

from redshank.native.jit import Array, Bytes, kernel
from redshank.native.machine import item


def _one_of_each_kind() -> Array:
    """By byte value, a word with a 1 in the byte that counts its kind, in the order of `BYTE_KINDS`."""
    kinds = np.full(256, 7)
    kinds[0], kinds[1:128] = 0, 1
    texts = " \t\r\n", string.digits, string.ascii_lowercase, string.ascii_uppercase, string.punctuation
    for kind, characters in enumerate(texts, 2):
        kinds[list(characters.encode())] = kind
    return np.asarray(1 << 8 * kinds)


_ONES = _one_of_each_kind()


@kernel
def view_payloads(
    data: Bytes, packets: Array, most: int, seen_in: Array, head: Array, mix: Array, variety: Array
) -> None:
    """`most` is under 256, so that all the counts fit in one word. `seen_in` is the last row to hold each value."""
    for row in range(len(packets)):
        packet = packets[row]
        payload = data[packet.payload_at : packet.payload_at + min(packet.payload_captured, packet.payload, most)]
        counts = distinct = 0
        for value in payload:
            counts += item(_ONES, value)
            distinct += item(seen_in, value) != row
            seen_in[value] = row
        variety[row] = distinct
        for kind in range(mix.shape[1]):
            mix[row, kind] = counts >> 8 * kind & 255
        for at in range(min(len(payload), head.shape[1])):
            head[row, at] = payload[at]
