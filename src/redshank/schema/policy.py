"""What the settings for outputs and blocking may say. No error here repeats a value that could be a secret."""

import re
from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

from redshank.schema.addresses import Network
from redshank.schema.errors import UsageError
from redshank.schema.findings import KINDS
from redshank.schema.settings import BlockingSettings, OutputSettings
from redshank.schema.wording import suggestion

DESTINATIONS = {
    **dict.fromkeys(("url", "url_env", "url_file"), ("text", "json")),
    "syslog": ("cef", "json"),
    "file": ("json", "eve", "ecs", "ocsf", "cef"),
}
"""The keys that say where an output leads, and the formats that each takes."""

ATTACK_KINDS = (
    "port_scan", "host_sweep", "password_guessing", "slow_dos", "flood", "lateral_movement", "malformed",
    "known_attack", "signature",
)  # fmt: skip
"""Their sources attack their targets. Only these can lead to a block."""

COMPROMISE_KINDS = ("beacon", "dns_tunnel", "generated_domains", "exfiltration", "unusual_process", "unusual_user")
"""Their sources are our own hosts, which someone has got into."""

_SYSLOG_PORT = 514
_LONGEST_WAIT, _LONGEST_BLOCK, _MOST_BLOCKS = 600, 30 * 86_400, 10_000


def destination_of(output: OutputSettings) -> str:
    given = [key for key in DESTINATIONS if getattr(output, key)]
    if len(given) != 1:
        raise UsageError(f"it needs exactly one of {', '.join(DESTINATIONS)}")
    return given[0]


def format_of(output: OutputSettings) -> str:
    return output.format or DESTINATIONS[destination_of(output)][0]


def syslog_server(text: str) -> tuple[str, str, int]:
    """The transport, host and port."""
    try:
        parts = urlsplit(text)
        if parts.scheme in ("udp", "tcp") and parts.hostname and parts.port != 0 and parts.hostname.encode("idna"):
            return parts.scheme, parts.hostname, parts.port or _SYSLOG_PORT
    except ValueError:
        pass
    raise UsageError("syslog must be udp://HOST:PORT, tcp://HOST:PORT, or the path of a socket such as /dev/log")


def check_outputs(outputs: Sequence[OutputSettings]) -> None:
    names = [output.name for output in outputs]
    for number, output in enumerate(outputs, 1):
        if not re.fullmatch(r"[\w.-]{1,64}", output.name):
            raise UsageError(f"output {number} needs a name of up to 64 letters, digits, dots and dashes")
        if names.count(output.name) > 1:
            raise UsageError(f"two outputs have the name {output.name!r}")
        try:
            _check_output(output)
        except UsageError as error:
            raise UsageError(f"output {output.name!r}: {error}") from None


def _check_output(output: OutputSettings) -> None:
    formats = DESTINATIONS[destination_of(output)]
    if format_of(output) not in formats:
        raise UsageError(f"it cannot have the format {output.format!r}{suggestion(output.format, formats)}")
    _check_kinds(output.kinds, KINDS, "there is no kind")
    if output.syslog and not output.syslog.startswith("/"):
        syslog_server(output.syslog)
    if output.url_env and not re.fullmatch(r"\w+", output.url_env):
        raise UsageError("url_env must be the name of an environment variable")
    if "://" in output.url_file:
        raise UsageError("url_file must be the path of a file that holds the URL")
    if output.console_url and not re.fullmatch(r"https?://[^\s@?#]+", output.console_url):
        raise UsageError("console_url must be like https://ids.example.com:8443")
    if output.timeout_seconds > _LONGEST_WAIT:
        raise UsageError(f"timeout_seconds can be at most {_LONGEST_WAIT}")


def check_blocking(blocking: BlockingSettings) -> None:
    if not blocking.kinds:
        raise UsageError('blocking.kinds is empty; to block nothing, set mode = "off"')
    for kind in set(blocking.kinds) & set(COMPROMISE_KINDS):
        raise UsageError(f"blocking.kinds: the source of {kind} is one of your own hosts, and victims are not blocked")
    _check_kinds(blocking.kinds, ATTACK_KINDS, "blocking.kinds: nothing can be blocked for")
    for text in blocking.never:
        Network.parse(text)
    for name, most in (("seconds", _LONGEST_BLOCK), ("max_blocks", _MOST_BLOCKS), ("max_age_seconds", 3600)):
        if getattr(blocking, name) > most:
            raise UsageError(f"blocking.{name} can be at most {most:,}")


def _check_kinds(kinds: Sequence[str], known: Collection[str], complaint: str) -> None:
    for kind in kinds:
        if kind not in known:
            raise UsageError(f"{complaint} {kind!r}{suggestion(kind, known)}")
