"""ssl.log, http.log and ssh.log to notes on flows."""

import polars as pl

from redshank.sources.text.values import host_name, without_port

_UNAUTHORISED, _FIRST_ERROR = 401, 400


def session_notes(rows: pl.DataFrame) -> pl.DataFrame:
    tunnel = pl.when(pl.col("method") == "CONNECT").then("uri")
    status = pl.when(pl.col("username").is_not_null()).then("status_code")
    ssh_success = pl.col("auth_success").is_in(["T", "true"]).cast(pl.Int64)  # null where Zeek could not tell
    ssh_failures = pl.col("auth_attempts").fill_null(1).clip(lower_bound=1) - ssh_success
    return rows.select(
        "key",
        "time",
        server_name=host_name(pl.coalesce("server_name", without_port(pl.coalesce(tunnel, "host")))),
        login_failures=pl.coalesce(ssh_failures, (status == _UNAUTHORISED).cast(pl.Int64)),
        login_successes=pl.coalesce(ssh_success, (status < _FIRST_ERROR).cast(pl.Int64)),
    )
