"""Cuts IPv4 frames in a buffer of pcap records into fragments."""

import numpy as np

from .frames import set_checksum
from .table import Array, unfold

RECORD_HEADER = 16
_IP_AT = RECORD_HEADER + 14
_PAYLOAD_AT = _IP_AT + 20
_MORE_FRAGMENTS = 0x2000


def fragment(buffer: Array, offsets: Array, sizes: Array) -> Array:
    """Cut what was captured of each record into pieces of its size, a multiple of 8. A size of 0 keeps it whole.

    Filler that was not captured stays with the last piece.
    """
    heads = buffer[offsets[:, None] + np.arange(_PAYLOAD_AT)]
    captured, on_wire = heads[:, 8:RECORD_HEADER].copy().view("<i4").T - (_PAYLOAD_AT - RECORD_HEADER)
    sizes = np.where((sizes > 0) & (heads[:, _IP_AT] == 0x45), sizes, captured)
    counts = -(-captured // sizes)
    whole, number = unfold(counts)
    skipped, is_last = number * sizes[whole], number == counts[whole] - 1
    kept, sent = (np.where(is_last, each[whole] - skipped, sizes[whole]) for each in (captured, on_wire))

    heads, is_cut = heads[whole], counts[whole] > 1
    lengths = np.stack([kept, sent], axis=1) + _PAYLOAD_AT - RECORD_HEADER
    heads[:, 8:RECORD_HEADER] = lengths.astype("<u4").view(np.uint8)
    places = skipped // 8 + _MORE_FRAGMENTS * ~is_last
    heads[is_cut, _IP_AT:] = _ip_headers(heads[is_cut, _IP_AT:], sent[is_cut], places[is_cut])

    piece, position = unfold(_PAYLOAD_AT + kept)
    records: Array = buffer[(offsets[whole] + skipped)[piece] + position]
    records[position < _PAYLOAD_AT] = heads.ravel()
    return records


def _ip_headers(headers: Array, sizes: Array, places: Array) -> Array:
    words = headers.view(">u2")
    words[:, 1], words[:, 3], words[:, 5] = 20 + sizes, places, 0
    set_checksum(headers, 10)
    return headers
