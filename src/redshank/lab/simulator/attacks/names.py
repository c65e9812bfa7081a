"""Abuse of DNS: data hidden in names, and names made up to find a controller."""

from collections.abc import Callable, Sequence
from string import ascii_letters, ascii_lowercase, digits

import numpy as np

from .. import messages
from ..addresses import as_texts, public_ipv4
from ..office import Office
from ..simulation import Scene, attack
from ..sites import WORDS, Records, Sites

_HEX = digits + "abcdef"
_LONGEST_LABEL = 63
ENCODINGS = {
    "hex": _HEX,  # as dnscat2 and Cobalt Strike
    "base32": ascii_lowercase + "012345",  # as iodine through a strict resolver
    "base64": ascii_letters + digits + "-_",  # as dns2tcp
    "base128": ascii_letters + digits + bytes(range(0xBC, 0xFE)).decode("latin-1"),  # as iodine at its best
}
FAMILIES: dict[str, Callable[[np.random.Generator], str]] = {
    "short": lambda rng: _text(rng, ascii_lowercase, rng.integers(8, 12)),  # as Conficker
    "letters": lambda rng: _text(rng, ascii_lowercase, rng.integers(12, 16)),  # as CryptoLocker
    "alphanumeric": lambda rng: _text(rng, ascii_lowercase + digits, rng.integers(22, 29)),  # as Gameover Zeus
    "hex": lambda rng: _text(rng, _HEX, 32),  # as Bamital
    "syllables": lambda rng: "".join(_text(rng, "bcdfgjklmnprstvz", 1) + _text(rng, "aeiouy", 1) for _ in range(5)),
    "words": lambda rng: "".join(rng.choice(WORDS, 2)),  # as Suppobox
}


def dns_tunnel(
    office: Office,
    source: str,
    domain: str = "t.quietharbour.example",
    *,
    encoding: str = "base32",
    record_type: int = messages.DNS_TXT,
    characters: int = 120,
    idle: float = 0.0,
    server: str | None = None,
    queries: int = 600,
    start: float = 60,
    rate: float = 2,
) -> Scene:
    """Queries with `characters` of data under one domain, through the office's resolver or straight to `server`.

    The share `idle` of them only ask for orders: they hold a counter and a session number, and get little back.
    """
    rng, alphabet = office.rng, ENCODINGS[encoding]
    polls = rng.random(queries) < idle
    names = [f"{_dotted(_text(rng, alphabet, size))}.{domain}" for size in np.where(polls, 18, characters)]
    records = Records(names, record_type, [_text(rng, alphabet, size) for size in np.where(polls, 18, 160)])
    times, each = office.paced(start, rate, queries), np.arange(queries)
    if server:
        lookups = records.lookups(rng, source, server, times, each)
    else:
        lookups = office.resolve(records, source, times, each)
    return attack("dns_tunnel", source, [server or office.resolver, ".".join(domain.split(".")[-2:])], lookups)


def generated_domains(
    office: Office,
    source: str,
    *,
    family: str = "letters",
    suffixes: Sequence[str] = ("example", "test"),
    domains: int = 200,
    registered: int = 2,
    start: float = 60,
    rate: float = 0.5,
) -> Scene:
    """Malware tries the day's names in turn, and visits those few that its owner has `registered`."""
    rng = office.rng
    names = [f"{FAMILIES[family](rng)}.{rng.choice(suffixes)}" for _ in range(domains)]
    exists, controller = rng.permutation(domains) < registered, public_ipv4(rng, 1)
    sites, times = Sites(names, controller * exists), office.paced(start, rate, domains)
    found, missing = np.flatnonzero(exists), np.flatnonzero(~exists)
    failures = office.resolve(sites, source, times[missing], missing)
    visits = office.fetch(sites, source, times[found], found, tls=False, response_bytes=300)
    return attack("generated_domains", source, [*as_texts(sites.addresses[found]), *names], failures, visits)


def _text(rng: np.random.Generator, alphabet: str, length: int | np.integer) -> str:
    return "".join(alphabet[index] for index in rng.integers(len(alphabet), size=length).tolist())


def _dotted(text: str) -> str:
    return ".".join(text[at : at + _LONGEST_LABEL] for at in range(0, len(text), _LONGEST_LABEL))
