"""The fields of Zeek's logs that are read. All others, labels included, never leave the file."""

import polars as pl

from redshank.schema.tables import Columns

_TEXT, _COUNT = pl.String(), pl.Int64()
ENDPOINT_NAMES = {"id.orig_h": "src_ip", "id.orig_p": "src_port", "id.resp_h": "dst_ip", "id.resp_p": "dst_port"}

CONN_FIELDS: Columns = {
    **dict.fromkeys(("_path", "ts", "uid", "id.orig_h", "id.resp_h", "proto"), _TEXT),
    **dict.fromkeys(("service", "conn_state", "history"), _TEXT),
    **dict.fromkeys(("id.orig_p", "id.resp_p", "ip_proto", "orig_bytes", "resp_bytes"), _COUNT),
    **dict.fromkeys(("orig_pkts", "resp_pkts", "orig_ip_bytes", "resp_ip_bytes"), _COUNT),
    "duration": pl.Float64(),
}
FIELDS: Columns = {
    **CONN_FIELDS,
    **dict.fromkeys(("query", "answers", "server_name", "host", "method", "uri", "username", "auth_success"), _TEXT),
    **dict.fromkeys(("trans_id", "qtype", "rcode", "status_code", "auth_attempts", "trans_depth"), _COUNT),
    **dict.fromkeys(("user_agent", "referrer"), _TEXT),
    **dict.fromkeys(("request_body_len", "response_body_len"), _COUNT),
}
"""`ts` may be a number or a date. `answers` is a list in JSON, which is read as its text."""

MARKS = {
    "conn": ("conn_state", "orig_pkts"),
    "dns": ("trans_id", "query"),
    "sessions": ("server_name", "established", "trans_depth", "auth_attempts", "auth_success"),
}
"""Fields that give a log away."""
