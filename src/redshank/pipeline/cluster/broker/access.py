"""Where the broker is, and who we are to it. A credential is one PEM file: a key, its certificate, and the CA's."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from redshank.schema.errors import FileError, UsageError
from redshank.schema.places import Place, is_loopback

_PORT = 4222
_OPENING = re.compile(r"Redshank credential 1\nname: (\S+)\nbroker: (\S+)\n")
_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


@dataclass(frozen=True)
class Access:
    """It holds the key in memory, so it still works once root has been given up."""

    url: str
    name: str | None = None
    tls: ssl.SSLContext | None = None


def find_access(broker: str | None, credential: Path | None) -> Access:
    """A credential names its broker, which `broker` overrides. Without one, only loopback will do."""
    if credential:
        name, named_broker, tls = _read(credential)
        return Access(f"tls://{place_of(broker or named_broker)}", name, tls)
    if broker is None:
        raise UsageError("give --credential FILE, which `redshank broker` writes, or --broker for one on this machine")
    place = place_of(broker)
    if broker.startswith("tls://"):
        raise UsageError(f"{broker} needs a credential: add --credential FILE")
    if not is_loopback(place.host):
        raise UsageError(f"plain text is refused off loopback: for {place}, add --credential FILE")
    return Access(f"nats://{place}")


def credential_opening(name: str, broker: str) -> str:
    return f"Redshank credential 1\nname: {name}\nbroker: {broker}\n"


def _read(path: Path) -> tuple[str, str, ssl.SSLContext]:
    try:
        with path.open(errors="replace") as stream:
            text = stream.read(1 << 16)
        if not (opening := _OPENING.match(text)):
            raise FileError(path, "it is not a credential that `redshank broker` wrote")
        if path.stat().st_mode & 0o007:
            raise FileError(path, "every user can read this credential; run chmod 600 on it")
        tls = ssl.create_default_context(cadata=text[text.rfind(_CERTIFICATE) :])
        tls.minimum_version = ssl.TLSVersion.TLSv1_3
        tls.load_cert_chain(path, password="")
    except (ssl.SSLError, TypeError):
        raise FileError(path, "this credential is damaged") from None
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
    return opening[1], opening[2], tls


def place_of(broker: str) -> Place:
    try:
        parts = urlsplit(broker if "://" in broker else f"nats://{broker}")
        if (host := parts.hostname) and parts.scheme in ("nats", "tls") and "@" not in parts.netloc:
            return Place(host, parts.port or _PORT)
    except ValueError:
        pass
    raise UsageError("give the broker as HOST or HOST:PORT")
