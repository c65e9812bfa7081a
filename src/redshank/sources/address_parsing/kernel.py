"""The text forms of RFC 4291, and dotted IPv4."""

from redshank.native.jit import Array, Bytes, helper, inlined, kernel
from redshank.native.machine import u8
from redshank.schema.protocols import IPV4_PREFIX

_DOT, _COLON, _ZERO, _LETTER_A = b".:0a"
_INVALID = -1


@inlined
def _ipv4(text: Bytes, start: int, end: int) -> int:
    address = octet = digits = dots = 0
    for at in range(start, end):
        byte = u8(text, at)
        if _ZERO <= byte <= _ZERO + 9 and (octet or not digits):  # a leading zero means octal to some
            octet, digits = octet * 10 + byte - _ZERO, digits + 1
            if octet > 255:
                return _INVALID
        elif byte == _DOT and digits:
            address, octet, digits, dots = address << 8 | octet, 0, 0, dots + 1
        else:
            return _INVALID
    return address << 8 | octet if dots == 3 and digits else _INVALID


@inlined
def _hex_digit(byte: int) -> int:
    if _ZERO <= byte <= _ZERO + 9:
        return byte - _ZERO
    return (byte | 0x20) - _LETTER_A + 10 if _LETTER_A <= byte | 0x20 <= _LETTER_A + 5 else _INVALID


@helper
def _groups(text: Bytes, start: int, end: int, is_tail: bool) -> tuple[int, int, int]:
    """The value of some groups parted by single colons, and how many they are. A tail may end in dotted IPv4."""
    high = low = count = group = digits = 0
    for at in range(start, end + (start < end)):
        byte = u8(text, at) if at < end else _COLON
        digit = _hex_digit(byte)
        if byte == _COLON and digits:
            high, low = high << 16 | low >> 48 & 0xFFFF, low << 16 | group
            count, group, digits = count + 1, 0, 0
        elif byte == _DOT and is_tail:
            dotted = _ipv4(text, at - digits, end)
            return high << 32 | low >> 32 & 0xFFFFFFFF, low << 32 | dotted, count + 2 if dotted >= 0 else _INVALID
        elif digits < 4 and digit != _INVALID:
            group, digits = group << 4 | digit, digits + 1
        else:
            return 0, 0, _INVALID
    return high, low, count


@helper
def _ipv6(text: Bytes, start: int, end: int) -> tuple[int, int, bool]:
    gap = start
    while gap + 1 < end and not (u8(text, gap) == _COLON and u8(text, gap + 1) == _COLON):
        gap += 1
    if gap + 1 >= end:
        high, low, count = _groups(text, start, end, True)
        return high, low, count == 8
    high, low, count = _groups(text, start, gap, False)
    tail_high, tail_low, tail_count = _groups(text, gap + 2, end, True)
    for _ in range(8 - count):
        high, low = high << 16 | low >> 48 & 0xFFFF, low << 16
    return high | tail_high, low | tail_low, count >= 0 and tail_count >= 0 and count + tail_count < 8


@kernel
def parse_all(text: Bytes, sizes: Array, high: Array, low: Array, valid: Array) -> None:
    """`text` holds the rows back to back."""
    start = 0
    for row in range(len(sizes)):
        end = start + sizes[row]
        dotted = _ipv4(text, start, end)
        if dotted == _INVALID:
            high[row], low[row], valid[row] = _ipv6(text, start, end)
        else:
            high[row], low[row], valid[row] = 0, IPV4_PREFIX | dotted, True
        start = end
