"""Packets as points. Each feature is scaled so that a distance of about 0.5 means another kind of message."""

import numpy as np
import polars as pl

from redshank.detect.two_tier.kernels.judging import Subjects
from redshank.native.jit import Array
from redshank.schema.protocols import RST, SYN, TCP, URG
from redshank.schema.tables import BYTE_KINDS, HEAD_BYTES

KINDS = len(BYTE_KINDS)
VARIETY, HEAD_TEXT, HEAD_ZEROS, SIZE, FLAGS, ERROR = range(KINDS, KINDS + 6)
PAYLOAD_FEATURES, FEATURES = SIZE, ERROR + 1
"""The map sees the features before `SIZE`. The first `KINDS` are roots of shares, which gives Hellinger's distance."""

VARIETY_SCALE, HEAD_SCALE, SIZE_SCALE, FLAGS_SCALE = 0.6, 0.4, 0.06, 0.5
_LEAST_BYTES = 16
_FIRST_PARTS = 4
_RANDOM_VARIETY = (256 * (1 - (255 / 256) ** np.arange(256))).astype(np.float32)

HAS_ODD_FLAGS = pl.col("flags") & (SYN | RST | URG) != 0
_PLACE = (
    pl.when((pl.col("ordinal") == 0) | (pl.col("proto") != TCP)).then(0).when(pl.col("part") == 0).then(1).otherwise(2)
)
_SERVICE = (pl.col("proto").cast(pl.Int64) * 65536 + pl.col("dst_port")) * 2 + pl.col("is_reply")


def telling(pane: pl.DataFrame) -> pl.DataFrame:
    """Without scraps too short to have a mix, retransmissions, and the bulk of long messages."""
    is_long_enough = pl.Series(_row_sums(pane["mix"].to_numpy()) >= _LEAST_BYTES)
    return pane.filter(is_long_enough, ~pl.col("is_repeat"), pl.col("part") < _FIRST_PARTS)


def subjects(packets: pl.DataFrame) -> Subjects:
    """A context is a service, a direction, and whether a TCP packet opens a connection, opens a message or goes on."""
    keys = packets.select(
        pl.col("time").dt.epoch("us"),
        context=_SERVICE * 4 + _PLACE + 1,
        stand_in=_SERVICE * 4 + _PLACE.clip(lower_bound=1),
        pair=pl.struct("src_ip", "dst_ip", _SERVICE).hash(1).reinterpret(signed=True),
    )
    return Subjects(_points(packets), *(column.to_numpy(writable=True) for column in keys))


def _points(packets: pl.DataFrame) -> Array:
    mix, head = packets["mix"].to_numpy(), packets["head"].to_numpy()
    viewed = _row_sums(mix)
    points = np.zeros((len(packets), FEATURES), np.float32)
    points[:, :KINDS] = np.sqrt(mix / viewed[:, None].astype(np.float32))
    points[:, VARIETY] = VARIETY_SCALE * packets["variety"].to_numpy() / _RANDOM_VARIETY[viewed]
    points[:, HEAD_TEXT] = HEAD_SCALE / HEAD_BYTES * _row_sums((head >= ord(" ")) & (head <= ord("~")))
    points[:, HEAD_ZEROS] = HEAD_SCALE / HEAD_BYTES * _row_sums(head == 0)
    points[:, SIZE] = SIZE_SCALE * np.log2(packets["payload_bytes"].to_numpy().astype(np.float32))
    points[:, FLAGS] = FLAGS_SCALE * packets.select(HAS_ODD_FLAGS).to_series().to_numpy()
    return points


def _row_sums(counts: Array) -> Array:
    """Of bytes that add up to less than 256. NumPy's `sum` is slow along a short axis."""
    return np.asarray(np.einsum("ij->i", counts.view(np.uint8)))
