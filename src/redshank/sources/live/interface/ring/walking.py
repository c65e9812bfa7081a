"""The kernel that copies the packets of some blocks, as tcpdump would have written them."""

from redshank.native.jit import Array, Bytes, inlined, kernel
from redshank.native.machine import item, le16, le32, u8
from redshank.schema.protocols import SECOND

LINK_COOKED, LOOPBACK_HARDWARE = 113, 772
_OUTGOING, _HAS_TAG, _HAS_TAG_TYPE = 4, 0x10, 0x40
_ADDRESSES, _TAG, _COOKED_HEADER = 12, 4, 16
# Places in a `tpacket3_hdr`, and in the `sockaddr_ll` after it.
_SECONDS, _NANOSECONDS, _CAPTURED, _LENGTH, _STATUS, _START, _TAG_VALUE, _TAG_TYPE = 4, 8, 12, 16, 20, 24, 32, 36
_PROTOCOL, _HARDWARE, _DIRECTION, _ADDRESS_SIZE, _ADDRESS = 50, 56, 58, 59, 60


@inlined
def _copy(source: Bytes, target: Bytes) -> int:
    for at in range(len(source)):
        target[at] = item(source, at)
    return len(source)


@inlined
def _put(value: int, target: Bytes, at: int) -> None:
    target[at], target[at + 1] = value >> 8 & 0xFF, value & 0xFF


@inlined
def _write_frame(packet: Bytes, link: int, target: Bytes) -> int:
    """Returns its size. The kernel takes off a VLAN tag, and on a cooked link the whole header; both are put back."""
    frame, status = packet[le16(packet, _START) :][: le32(packet, _CAPTURED)], le32(packet, _STATUS)
    if link == LINK_COOKED:
        _put(u8(packet, _DIRECTION), target, 0)
        _put(le16(packet, _HARDWARE), target, 2)
        _put(u8(packet, _ADDRESS_SIZE), target, 4)
        _copy(packet[_ADDRESS : _ADDRESS + 8], target[6:])
        _copy(packet[_PROTOCOL : _PROTOCOL + 2], target[14:])
        return _COOKED_HEADER + _copy(frame, target[_COOKED_HEADER:])
    if status & _HAS_TAG and len(frame) >= _ADDRESSES:
        _copy(frame[:_ADDRESSES], target)
        _put(le16(packet, _TAG_TYPE) if status & _HAS_TAG_TYPE else 0x8100, target, _ADDRESSES)
        _put(le16(packet, _TAG_VALUE), target, _ADDRESSES + 2)
        return _ADDRESSES + _TAG + _copy(frame[_ADDRESSES:], target[_ADDRESSES + _TAG :])
    return _copy(frame, target)


@kernel
def copy_blocks(ring: Array, blocks: Array, link: int, data: Bytes, frames: Array) -> tuple[int, int]:
    """Fill `data` and `frames`. Returns the number of frames and of bytes."""
    count = size = 0
    for number in blocks:
        block = ring[number]
        at = le32(block, 16)
        for _ in range(le32(block, 12)):
            packet = block[at:]
            at += le32(packet, 0)
            if le16(packet, _HARDWARE) == LOOPBACK_HARDWARE and u8(packet, _DIRECTION) == _OUTGOING:
                continue  # it is seen again as it comes in
            frame, captured = frames[count], _write_frame(packet, link, data[size:])
            frame.time = le32(packet, _SECONDS) * SECOND + le32(packet, _NANOSECONDS) // 1000
            frame.at, frame.captured, frame.link = size, captured, link
            frame.length = captured + le32(packet, _LENGTH) - le32(packet, _CAPTURED)
            count, size = count + 1, size + captured
    return count, size
