"""Which incidents are wanted, and the keys and words by which they are found."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from redshank.schema.addresses import Network, address_number
from redshank.schema.errors import UsageError
from redshank.schema.findings import KINDS, Incident
from redshank.schema.severity import SEVERITIES
from redshank.schema.status import IN_QUEUE, STATUSES
from redshank.schema.wording import suggestion
from redshank.store.tables import incidents, parties

_LONGEST_NAME = 255
_MOST_CHARACTERS = 1000
_MOST_WORDS = 16


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All that is given must hold, and any one entry of a list will do."""

    statuses: Collection[str] = IN_QUEUE
    severities: Collection[str] = ()
    kinds: Collection[str] = ()
    host: str = ""  # an address, a network or a name, on either side
    text: str = ""  # each of its words occurs, in any case; a whole address stands for that host
    since: datetime | None = None
    until: datetime | None = None
    leads: bool = False  # as well

    def __post_init__(self) -> None:
        lists = (
            ("status", self.statuses, STATUSES),
            ("severity", self.severities, SEVERITIES),
            ("kind", self.kinds, KINDS),
        )
        for noun, given, known in lists:
            for wrong in set(given) - set(known):
                raise UsageError(f"there is no {noun} {wrong!r}{suggestion(wrong, known)}")
        if len(self.text.split()) > _MOST_WORDS or len(self.text) > _MOST_CHARACTERS:
            raise UsageError(f"a search takes at most {_MOST_WORDS} words and {_MOST_CHARACTERS:,} characters")
        _key_range(self.host)

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        row = incidents.c
        if not self.leads:
            yield ~row.is_lead
        if self.statuses:
            yield row.status.in_(list(self.statuses))
        if self.severities:
            yield row.severity.in_(list(self.severities))
        if self.kinds:
            yield sa.or_(*(row.kinds.contains(f",{kind},") for kind in set(self.kinds)))
        if self.since:
            yield row.end >= self.since
        if self.until:
            yield row.start < self.until
        words = self.text.lower().split()
        hosts = [word for word in words if address_number(word) is not None]
        for host in filter(None, [self.host.strip(), *hosts]):
            yield row.number.in_(sa.select(parties.c.incident).where(parties.c.key.between(*_key_range(host))))
        # As a query of its own this reads the table once in order, which is four times as fast as by rank.
        searched = incidents.alias().c
        if tests := [searched.words.contains(word, autoescape=True) for word in words if word not in hosts]:
            yield row.number.in_(sa.select(searched.number).where(*tests))


def searchable(incident: Incident) -> dict[str, Any]:
    """The columns that only filters read."""
    texts = [incident.id, incident.title, *incident.kinds, *incident.sources[:3], *incident.targets[:3]]
    texts += [
        text for each in incident.evidence for text in (*each.techniques, each.targets[-1] if each.targets else "")
    ]
    texts += [*incident.names.values(), *(each.summary for each in incident.evidence)]
    words = dict.fromkeys(" ".join(texts).lower().split())
    return {"kinds": f",{','.join(incident.kinds)},", "words": " ".join(words)[:_MOST_CHARACTERS]}


def party_keys(incident: Incident) -> set[bytes]:
    """Its evidence may name parties for which its own lists have no room."""
    named = {party for each in incident.evidence for party in (*each.sources, *each.targets)}
    return set(map(_key, named.union(incident.sources, incident.targets, incident.names.values())))


def _key(party: str) -> bytes:
    if (address := address_number(party)) is not None:
        return _address_key(address)
    return b"n" + party.lower().rstrip(".")[:_LONGEST_NAME].encode(errors="backslashreplace")


def _address_key(address: int) -> bytes:
    return b"a" + address.to_bytes(16)


def _key_range(host: str) -> tuple[bytes, bytes]:
    host = host.strip().strip("[]")
    if "/" in host and address_number(host.partition("/")[0]) is not None:
        network = Network.parse(host)
        return _address_key(network.first), _address_key(network.last)
    return _key(host), _key(host)
