"""Drives the decoding kernel, and accounts for every frame that it skips."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from redshank.native.jit import Array, Bytes
from redshank.packets.capture import Frames
from redshank.packets.claims import new_claims, with_room
from redshank.packets.decoding import decode_frames
from redshank.packets.duplicates import new_sightings
from redshank.packets.fragments import HELD_PACKETS, new_fragments
from redshank.packets.records import CLAIM, FRAME, LAYERS, OVERLONG, PACKET, SKIP_REASONS
from redshank.schema.ledger import Account
from redshank.schema.protocols import SECOND
from redshank.schema.settings import MeterSettings

NO_BYTES = np.frombuffer(b"", np.uint8)
_NO_CLAIMS = np.zeros(0, CLAIM)


class Packets(NamedTuple):
    """Decoded packets, the buffer that holds their payloads, and their address claims with a line of text each."""

    data: Bytes
    packets: Array
    claims: Array = _NO_CLAIMS
    claim_names: Bytes = NO_BYTES


def decode(batches: Iterable[Frames], accounts: Sequence[Account], settings: MeterSettings) -> Iterator[Packets]:
    """`accounts` is indexed by the origin of a frame."""
    layers, fragments, sightings = np.zeros(1, LAYERS)[0], new_fragments(), new_sightings()
    claims = new_claims()
    window = int(settings.duplicate_seconds * SECOND)
    counters = np.zeros((len(accounts), OVERLONG + 1), np.int64)
    for data, frames in chain(batches, [Frames(NO_BYTES, np.zeros(0, FRAME))]):
        packets = np.empty(3 * len(frames) + HELD_PACKETS, PACKET)  # the worst case; untouched pages cost nothing
        claims = with_room(claims, len(frames))
        count = decode_frames(data, frames, layers, fragments, sightings, claims, window, counters, packets)
        claimed, text, *_ = claims.fill[0].tolist()
        yield Packets(data, packets[:count], claims.rows[:claimed].copy(), claims.names[:text].copy())
    for account, counts in zip(accounts, counters.tolist(), strict=True):
        account.skipped.update({reason: n for reason, n in zip(SKIP_REASONS, counts, strict=False) if n})
        if counts[OVERLONG]:
            account.remarks["malformed: IP length beyond the end of the frame"] = counts[OVERLONG]
