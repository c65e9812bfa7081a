"""How an odd packet differs from what its service is usually sent, in words."""

import numpy as np

from redshank.detect.detector import Finding
from redshank.detect.two_tier import points
from redshank.schema.findings import Observation
from redshank.schema.protocols import ICMP, ICMPV6, PROTOCOL_NAMES, SCTP, TCP, UDP
from redshank.schema.tables import BYTE_KINDS
from redshank.schema.wording import listed, quantity

_MOST_DIFFERENCES = 3
_NOTABLE = 0.4  # as a share of the largest difference
_SHARES = {
    points.VARIETY: ("variety of bytes", "has {} of the variety of random bytes", points.VARIETY_SCALE),
    points.HEAD_TEXT: ("text at the start", "starts with {} text", points.HEAD_SCALE),
    points.HEAD_ZEROS: ("zeros at the start", "starts with {} zeros", points.HEAD_SCALE),
    points.FLAGS: ("SYN, RST or URG with data", "has SYN, RST or URG set", points.FLAGS_SCALE),
}


def service_phrase(finding: Finding) -> str:
    proto = finding["proto"]
    name = PROTOCOL_NAMES.get(proto, f"IP protocol {proto}")
    if proto in (ICMP, ICMPV6):
        return f"{name} echo"
    return f"{name} port {finding['dst_port']}" if proto in (TCP, UDP, SCTP) else name


def opening(finding: Finding) -> str:
    """In quotes, with everything but printable ASCII spelt out."""
    return repr(bytes(finding["head"]))[1:]


def differences(finding: Finding) -> tuple[str, list[Observation]]:
    """The features that set the packet furthest apart: as the end of a sentence, and as numbers."""
    point, usual = np.array(finding["point"]), np.array(finding["usual"])
    gaps = np.abs(point - usual)[: points.ERROR]
    largest = np.argsort(-gaps, kind="stable")[:_MOST_DIFFERENCES]
    told = [_difference(each, point, usual) for each in largest if gaps[each] >= _NOTABLE * gaps.max()]
    phrases = [
        f"{phrase.format(quantity(each.seen, each.unit))} (usually {quantity(each.usual or 0, each.unit)})"
        for phrase, each in told
    ]
    return listed(phrases), [observation for _, observation in told]


def _difference(feature: int, *both: np.ndarray) -> tuple[str, Observation]:
    if feature == points.SIZE:
        seen, usual = (round(2 ** (point[feature] / points.SIZE_SCALE)) for point in both)
        return "is {} long", Observation("payload size", seen, "B", usual)
    if feature in _SHARES:
        name, phrase, scale = _SHARES[feature]
        shares = [min(point[feature] / scale, 1) for point in both]
    else:
        name = f"{BYTE_KINDS[feature]} bytes"
        phrase = "is {} " + name
        shares = [point[feature] ** 2 / np.square(point[: points.KINDS]).sum() for point in both]
    seen, usual = (round(100 * share) for share in shares)
    return phrase, Observation(name, seen, "%", usual)
