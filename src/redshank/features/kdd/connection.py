"""The 9 basic and 13 content features, which follow from one flow alone."""

import polars as pl

from redshank.features.flows import SECONDS
from redshank.features.kdd.vocabulary import FLAG, PROTOCOL_TYPE, SERVICE
from redshank.schema.protocols import IMPOSSIBLE_FLAGS, TCP, URG

_IS_TCP = pl.col("proto") == TCP
_HAS_BAD_FRAGMENT = (pl.col("oddities") | IMPOSSIBLE_FLAGS) != IMPOSSIBLE_FLAGS
_ODD_PACKETS = pl.col("src_odd_packets").cast(pl.Int64) + pl.col("dst_odd_packets")
_NEVER_URGENT = ~_IS_TCP | ((pl.col("src_flags") | pl.col("dst_flags")) & URG == 0)
_HAD_NO_DIALOGUE = ~_IS_TCP | (pl.col("src_payload_bytes") + pl.col("dst_payload_bytes") == 0)

_WORDS = {"protocol_type": PROTOCOL_TYPE, "service": SERVICE, "flag": FLAG}
_BASIC_COUNTS = {
    "src_bytes": pl.col("src_payload_bytes"),
    "dst_bytes": pl.col("dst_payload_bytes"),
    "land": (pl.col("src_ip") == pl.col("dst_ip")) & (pl.col("src_port") == pl.col("dst_port")),
    "wrong_fragment": _HAS_BAD_FRAGMENT * _ODD_PACKETS.fill_null(1),
    "urgent": pl.coalesce(pl.col("src_urg_count") + pl.col("dst_urg_count"), pl.when(_NEVER_URGENT).then(0)),
}
_SHOWN = {
    "num_failed_logins": pl.coalesce("login_failures", pl.when(_HAD_NO_DIALOGUE).then(0)),
    "logged_in": pl.coalesce(pl.col("login_successes") > 0, pl.when(_HAD_NO_DIALOGUE).then(False)),
}
_CONTENT = (
    "hot", "num_failed_logins", "logged_in", "num_compromised", "root_shell", "su_attempted", "num_root",
    "num_file_creations", "num_shells", "num_access_files", "num_outbound_cmds", "is_host_login", "is_guest_login",
)  # fmt: skip
NEVER_SHOWN = tuple(name for name in _CONTENT if name not in _SHOWN)
"""These describe what a user typed in a shell or in FTP. They are always null."""

CONNECTION_FEATURES = {
    "duration": SECONDS.cast(pl.Int64),
    **_WORDS,
    **{name: count.cast(pl.Int64) for name, count in _BASIC_COUNTS.items()},
    **{name: _SHOWN.get(name, pl.lit(None)).cast(pl.Int64) for name in _CONTENT},
}
