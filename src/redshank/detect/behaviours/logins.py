"""Services that take a password, and how large a session is that ends at a refused login."""

from typing import NamedTuple

import polars as pl

from redshank.detect.outcomes import IS_TCP, SECONDS, port_rank
from redshank.schema.protocols import SERVICE_PORT


class _Login(NamedTuple):
    ports: tuple[int, ...]
    least_sent: int  # payload bytes before a password can have been offered
    most_sent: int
    most_received: int  # greeting, key exchange or certificate, and a few refusals


_LOGINS = {
    "ssh": _Login((22, 2222), 400, 6000, 5000),
    "ftp": _Login((21,), 10, 400, 700),
    "telnet": _Login((23, 2323), 8, 400, 1000),
    "rdp": _Login((3389,), 400, 4000, 4000),
    "vnc": _Login((5900, 5901), 20, 60, 120),
    "smb": _Login((445,), 400, 1600, 1200),
    "pop3": _Login((110,), 10, 200, 300),
    "imap": _Login((143,), 10, 300, 600),
    "mysql": _Login((3306,), 40, 400, 260),
    "postgresql": _Login((5432,), 40, 400, 400),
    "winrm": _Login((5985,), 200, 3000, 2000),
    "mssql": _Login((1433,), 200, 1400, 1800),
}
_BY_PORT = {port: name for name, login in _LOGINS.items() for port in login.ports}
_BY_CONTENT = pl.col("service").is_in(list(_LOGINS))

POLLED = ("pop3", "imap", "mysql", "postgresql", "mssql")
_WRAPPED_PORTS = (1433, 3306, 3389, 5432, 5985)  # whose own protocols carry TLS or HTTP
AT_LOGIN_PORT = pl.col("dst_port").is_in(list(_BY_PORT))
_BY_PORT_ALONE = AT_LOGIN_PORT & (pl.col("service").is_null() | pl.col("dst_port").is_in(_WRAPPED_PORTS))
# Where the input names no service: a session of a key exchange's size, which waits for a refusal, at an unusual port.
_LIKE_SSH = (
    pl.col("service").is_null()
    & pl.col("to_home")
    & (port_rank("dst_port") < SERVICE_PORT)
    & (~pl.col("from_home") | (pl.col("dst_port") % 100 == 22) | (pl.col("dst_port") // 100 == 22))
    & (pl.min_horizontal("src_data", "dst_data") >= 900)
    & (SECONDS >= 1)
)

SERVICE = (
    pl.when(_BY_CONTENT)
    .then("service")
    .when(_BY_PORT_ALONE)
    .then(pl.col("dst_port").replace_strict(_BY_PORT, default=None))
    .when(_LIKE_SSH)
    .then(pl.lit("ssh"))
    .otherwise(pl.col("service").fill_null("login"))
)
"""By content where that is known, so that SSH on port 902 is SSH."""


def could_be_login() -> pl.Expr:
    return IS_TCP & (pl.col("src_data") > 0) & (_BY_CONTENT | _BY_PORT_ALONE | _LIKE_SSH)


def _limit(field: str) -> pl.Expr:
    return pl.col("service").replace_strict({name: getattr(each, field) for name, each in _LOGINS.items()}, default=0)


def has_outgrown() -> pl.Expr:
    """Whether a session, with its `service` from `SERVICE`, moved more than any refusal does."""
    return (pl.col("dst_data") > 2 * _limit("most_received")) | (pl.col("src_data") > 2 * _limit("most_sent"))


def looks_failed() -> pl.Expr:
    is_short = pl.col("src_data").is_between(_limit("least_sent"), _limit("most_sent"))
    return is_short & pl.col("dst_data").is_between(1, _limit("most_received"))
