"""KDD Cup 99, and NSL-KDD, which adds a column for how hard each row proved to classify."""

import re
from dataclasses import replace

from redshank.schema.tables import DISPLACED, FLOW_DETAILS, FLOWS
from redshank.sources.tables.published.description import Published
from redshank.sources.tables.roles import reason_by_name
from redshank.sources.text.delimited import heading_key

# fmt: off
FEATURES = (
    "duration", "protocol_type", "service", "flag", "src_bytes", "dst_bytes", "land", "wrong_fragment", "urgent",
    "hot", "num_failed_logins", "logged_in", "num_compromised", "root_shell", "su_attempted", "num_root",
    "num_file_creations", "num_shells", "num_access_files", "num_outbound_cmds", "is_host_login", "is_guest_login",
    "count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate", "same_srv_rate",
    "diff_srv_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_srv_count", "dst_host_same_srv_rate",
    "dst_host_diff_srv_rate", "dst_host_same_src_port_rate", "dst_host_srv_diff_host_rate", "dst_host_serror_rate",
    "dst_host_srv_serror_rate", "dst_host_rerror_rate", "dst_host_srv_rerror_rate",
)
# fmt: on
_ROW_START = re.compile(r"(?i)[\d.,]+ (tcp|udp|icmp) \S* (SF|S[0-3H]|REJ|RST\w+|OTH)")


def _is_row(cells: list[str], *widths: int) -> bool:
    return len(cells) in widths and bool(_ROW_START.fullmatch(" ".join(cells[:4])))


KDD_CUP = Published(
    "KDD Cup 99",
    lambda keys: {"srvcount", "dsthostsrvcount", "serrorrate"} <= keys,
    {
        **dict.fromkeys(FEATURES, ()),
        "label": ("class", "labels", "attack", "attack_type", "outcome", "target", "xattack"),
        "difficulty": ("difficulty_level", "level", "last_flag", "score", "success_pred"),
    },
    labels=("label",),
    benign="normal",
    categories=("protocol_type", "service", "flag"),
    left_out={"difficulty": "made from the label"},
    bare_columns=(*FEATURES, "label"),
    is_bare_row=lambda cells: _is_row(cells, 41, 42),
)
NSL_KDD = replace(
    KDD_CUP,
    name="NSL-KDD",
    is_header=lambda keys: KDD_CUP.is_header(keys) and any(key.startswith("difficulty") for key in keys),
    bare_columns=(*FEATURES, "label", "difficulty"),
    is_bare_row=lambda cells: _is_row(cells, 43),
)
KDD_FLOWS = replace(
    KDD_CUP,
    name="flows with KDD features",
    is_header=lambda keys: KDD_CUP.is_header(keys) and set(map(heading_key, DISPLACED.values())) <= keys,
    left_out={
        name: "not a KDD feature"
        for name in (*FLOWS, *FLOW_DETAILS, *DISPLACED.values(), "community_id", "format_version")
        if name not in FEATURES and not reason_by_name(name)
    },
    is_bare_row=lambda cells: False,
    bare_columns=(),
)
"""What `redshank flows --features kdd` writes."""
