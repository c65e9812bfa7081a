"""ssl.log, http.log and ssh.log to notes on flows, and http.log to requests."""

import polars as pl

from redshank.schema.ledger import Account
from redshank.schema.protocols import TCP
from redshank.sources.text.records import finish_requests
from redshank.sources.text.values import host_name, without_port

_UNAUTHORISED, _FIRST_ERROR = 401, 400
_HOST = without_port(pl.coalesce(pl.when(pl.col("method") == "CONNECT").then("uri"), "host"))


def session_notes(rows: pl.DataFrame) -> pl.DataFrame:
    status = pl.when(pl.col("username").is_not_null()).then("status_code")
    ssh_success = pl.col("auth_success").is_in(["T", "true"]).cast(pl.Int64)  # null where Zeek could not tell
    ssh_failures = pl.col("auth_attempts").fill_null(1).clip(lower_bound=1) - ssh_success
    return rows.select(
        "key",
        "time",
        server_name=host_name(pl.coalesce("server_name", _HOST)),
        login_failures=pl.coalesce(ssh_failures, (status == _UNAUTHORISED).cast(pl.Int64)),
        login_successes=pl.coalesce(ssh_success, (status < _FIRST_ERROR).cast(pl.Int64)),
    )


def http_requests(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    requests = rows.select(
        "line", "time", "src_ip", "src_port", "dst_ip", "dst_port", "method", "uri", "user_agent", "referrer",
        "status_code",
        proto=TCP,
        server_name=host_name(_HOST),
        request_bytes="request_body_len",
        response_bytes="response_body_len",
    )  # fmt: skip
    return finish_requests(requests, account)
