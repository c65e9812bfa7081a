"""KDD's words for protocols, services and connection states."""

import polars as pl

from redshank.schema.protocols import ICMP, ICMPV6, TCP, UDP

# fmt: off
_TCP_SERVICES = {
    5: "rje", 7: "echo", 9: "discard", 11: "systat", 13: "daytime", 15: "netstat", 20: "ftp_data", 21: "ftp", 22: "ssh",
    23: "telnet", 25: "smtp", 37: "time", 42: "name", 43: "whois", 53: "domain", 57: "mtp", 70: "gopher",
    71: "remote_job", 79: "finger", 80: "http", 84: "ctf", 87: "link", 95: "supdup", 101: "hostnames", 102: "iso_tsap",
    105: "csnet_ns", 109: "pop_2", 110: "pop_3", 111: "sunrpc", 113: "auth", 117: "uucp_path", 119: "nntp",
    137: "netbios_ns", 138: "netbios_dgm", 139: "netbios_ssn", 143: "imap4", 150: "sql_net", 175: "vmnet", 179: "bgp",
    194: "IRC", 210: "Z39_50", 389: "ldap", 433: "nnsp", 443: "http_443", 512: "exec", 513: "login", 514: "shell",
    515: "printer", 520: "efs", 530: "courier", 540: "uucp", 543: "klogin", 544: "kshell", 2784: "http_2784",
    5190: "aol", 6000: "X11", 6667: "IRC", 8001: "http_8001",
}
# fmt: on
_UDP_SERVICES = {53: "domain_u", 69: "tftp_u", 123: "ntp_u"}
_ICMP_SERVICES = {0: "ecr_i", 3: "urp_i", 5: "red_i", 8: "eco_i", 11: "tim_i"}
_ICMPV6_SERVICES = {1: "urp_i", 3: "tim_i", 128: "eco_i", 129: "ecr_i", 137: "red_i"}
_UNREACHABLE, _NO_SUCH_HOST = 3, 1
_FTP_DATA_PORT = 20
_SYSTEM_PORTS, _DYNAMIC_PORTS = 1024, 49152

_PROTO, _PORT = pl.col("proto"), pl.col("dst_port")
_ICMP_TYPE = pl.col("src_port")


def _named(number: pl.Expr, names: dict[int, str]) -> pl.Expr:
    return number.replace_strict(names, default=None, return_dtype=pl.String)


def _unnamed_port() -> pl.Expr:
    is_other = _PORT.is_between(_SYSTEM_PORTS, _DYNAMIC_PORTS, closed="left")
    return pl.when(is_other).then(pl.lit("other")).when(~is_other).then(pl.lit("private"))


PROTOCOL_TYPE = _named(_PROTO, {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMPV6: "icmp"})
SERVICE = (
    pl.when(_PROTO == TCP, pl.col("src_port") == _FTP_DATA_PORT, _PORT >= _SYSTEM_PORTS)
    .then(pl.lit("ftp_data"))  # in active FTP, the server opens the connection
    .when(_PROTO == TCP)
    .then(_named(_PORT, _TCP_SERVICES).fill_null(_unnamed_port()))
    .when(_PROTO == UDP)
    .then(_named(_PORT, _UDP_SERVICES).fill_null(_unnamed_port()))
    .when(_PROTO == ICMP, _ICMP_TYPE == _UNREACHABLE, _PORT == _NO_SUCH_HOST)
    .then(pl.lit("urh_i"))
    .when(_PROTO == ICMP)
    .then(_named(_ICMP_TYPE, _ICMP_SERVICES).fill_null("other"))
    .when(_PROTO == ICMPV6)
    .then(_named(_ICMP_TYPE, _ICMPV6_SERVICES).fill_null("other"))
    .otherwise(pl.lit("other"))
)
FLAG = (
    pl.when(_PROTO != TCP)
    .then(pl.lit("SF"))
    .otherwise(pl.col("state").cast(pl.String).replace({"SHR": "OTH", "RSTRH": "OTH"}))
)
SYN_ERRORS = ("S0", "S1", "S2", "S3", "SH")
REJECTIONS = ("REJ", "RSTO", "RSTR", "RSTOS0")
