"""Capture files from pairs of (seconds after START, frame), in the order given."""

import struct

START = 1_700_000_000


def pcap(packets, link=1, snaplen=65535, order="<"):
    parts = [struct.pack(f"{order}IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snaplen, link)]
    for time, frame in packets:
        kept = frame[:snaplen]
        parts.append(struct.pack(f"{order}4I", *divmod(_microseconds(time), 10**6), len(kept), len(frame)) + kept)
    return b"".join(parts)


def pcapng(packets, link=1, snaplen=65535, order="<"):
    """One section with one interface. Join several to get more."""
    blocks = [
        (0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)),
        (1, struct.pack(f"{order}HHI", link, 0, snaplen)),
    ]
    for time, frame in packets:
        kept = frame[:snaplen]
        head = struct.pack(f"{order}5I", 0, *divmod(_microseconds(time), 1 << 32), len(kept), len(frame))
        blocks.append((6, head + kept))
    return b"".join(block(kind, body, order) for kind, body in blocks)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def _microseconds(time):
    return START * 10**6 + round(time * 10**6)
