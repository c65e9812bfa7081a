"""Who is never blocked, whatever they seem to have done."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from redshank.detect.relays import Relays
from redshank.respond.blocking.machine import vital_networks
from redshank.schema.addresses import LOOPBACK, NO_SINGLE_HOST, Network, address_text
from redshank.schema.policy import ATTACK_KINDS, COMPROMISE_KINDS
from redshank.schema.settings import AllowRule, Settings
from redshank.store import Store
from redshank.store.filters import Filter
from redshank.store.incidents import list_incidents

_LINK_LOCAL = tuple(map(Network.parse, ("169.254.0.0/16", "fe80::/10")))
_VICTIM_MEMORY = timedelta(days=1)


class Protection:
    """As things stand when it is made."""

    def __init__(self, settings: Settings, rules: Iterable[AllowRule], relays: Relays) -> None:
        allowed = [text for rule in (*settings.allow, *rules) for text in (*rule.address, *rule.network, *rule.source)]
        self._relays = relays
        self._networks = {
            **dict.fromkeys((*LOOPBACK, *NO_SINGLE_HOST, *_LINK_LOCAL), "no address of one host on one network"),
            **vital_networks(),
            **dict.fromkeys(map(Network.parse, settings.relays.gateways), "a gateway, by the settings"),
            **dict.fromkeys(map(Network.parse, settings.blocking.never), "listed in blocking.never"),
            **dict.fromkeys(map(Network.parse, allowed), "named in an allow rule"),
        }

    def objection(self, address: int) -> str | None:
        known = (f"it is {what}" for network, what in self._networks.items() if address in network)
        inferred = (f"it acts as a {role}" for role in self._relays.roles(address))
        return next(known, None) or next(inferred, None)


def harm_suffered(store: Store, address: int) -> str | None:
    """A host that was attacked may be answering, and one that was got into needs its owner, who must reach it."""
    host = address_text(address)
    for stored in list_incidents(store, Filter(host=host, since=datetime.now(UTC) - _VICTIM_MEMORY)):
        for each in stored.incident.evidence:
            is_attacked = host in each.targets and each.kind in (*ATTACK_KINDS, "arp_spoofing")
            is_compromised = host in each.sources and each.kind in COMPROMISE_KINDS
            if not each.is_weak and (is_attacked or is_compromised):
                return f"it is a victim in incident {stored.incident.id}"
    return None
