"""UNSW-NB15: the four raw files of 49 columns, and the training and testing sets of 45, whose names are used."""

import re

from redshank.sources.tables.published.description import Published

# fmt: off
_RAW_COLUMNS = (
    "srcip", "sport", "dstip", "dsport", "proto", "state", "dur", "sbytes", "dbytes", "sttl", "dttl", "sloss", "dloss",
    "service", "sload", "dload", "spkts", "dpkts", "swin", "dwin", "stcpb", "dtcpb", "smean", "dmean", "trans_depth",
    "response_body_len", "sjit", "djit", "stime", "ltime", "sinpkt", "dinpkt", "tcprtt", "synack", "ackdat",
    "is_sm_ips_ports", "ct_state_ttl", "ct_flw_http_mthd", "is_ftp_login", "ct_ftp_cmd", "ct_srv_src", "ct_srv_dst",
    "ct_dst_ltm", "ct_src_ltm", "ct_src_dport_ltm", "ct_dst_sport_ltm", "ct_dst_src_ltm", "attack_cat", "label",
)
# fmt: on
_ROW_START = re.compile(r"((\d+\.){3}\d+ \S+ ){2}\S+ [A-Za-z]{2,3}")

UNSW_NB15 = Published(
    "UNSW-NB15",
    lambda keys: {"sttl", "ctstatettl", "ctsrvsrc"} <= keys,
    {
        **dict.fromkeys((*_RAW_COLUMNS, "rate"), ()),
        "smean": ("smeansz",),
        "dmean": ("dmeansz",),
        "response_body_len": ("res_bdy_len",),
        "sinpkt": ("sintpkt",),
        "dinpkt": ("dintpkt",),
    },
    labels=("attack_cat", "label"),
    benign="Normal",
    categories=("proto", "service", "state"),
    bare_columns=_RAW_COLUMNS,
    is_bare_row=lambda cells: len(cells) == len(_RAW_COLUMNS) and bool(_ROW_START.fullmatch(" ".join(cells[:6]))),
    blank_is_benign=True,
)
