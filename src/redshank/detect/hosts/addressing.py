"""Gives the hosts in logs the addresses by which the traffic knows them, so that evidence from both can meet."""

from collections.abc import Iterable
from dataclasses import replace

from redshank.detect.directory import Directory
from redshank.detect.site import Site
from redshank.schema.addresses import address_number, address_text
from redshank.schema.findings import Evidence
from redshank.schema.ledger import Ledger
from redshank.schema.settings import Settings
from redshank.schema.wording import listed


def with_addresses(
    evidence: Iterable[Evidence], settings: Settings, directory: Directory, site: Site, ledger: Ledger
) -> list[Evidence]:
    """From the settings, or the name itself, or the home network's names. What a process spoke to is never used."""
    given, unknown = _given(settings), dict[str, set[str]]()

    def placed(each: Evidence, host: str | None) -> Evidence:
        name = (host or "").lower().rstrip(".")
        if (number := address_number(name)) is not None:
            found = [number]
        else:
            found = directory.addresses_of_host(name, each.start, site.home.__contains__) if name and site.start else []
        if addresses := given.get(name) or tuple(map(address_text, found)):
            return replace(each, sources=addresses[:1], actor=addresses[0], aliases=addresses[1:])
        unknown.setdefault("under [hosts] in the settings" if host else "with --host", set()).add(each.actor)
        return each

    items = [placed(each, each.process.host) if each.process else each for each in evidence]
    for way, names in sorted(unknown.items()) if site.start else ():
        ledger.note(
            f"no address is known for {listed(sorted(names))}, so host and network evidence stay apart; give it {way}"
        )
    return items


def with_one_device(evidence: Iterable[Evidence], settings: Settings) -> list[Evidence]:
    """A host with several addresses is one culprit, whichever of them it used."""
    items = list(evidence)
    hosts = [*_given(settings).values(), *((*each.sources, *each.aliases) for each in items if each.aliases)]
    by_address = {address: addresses for addresses in hosts if addresses[1:] for address in addresses}

    def joined(each: Evidence) -> Evidence:
        addresses = by_address.get(each.sources[0]) if each.has_one_source else None
        if not addresses:
            return each
        return replace(each, device=addresses[0], aliases=tuple(one for one in addresses if one != each.sources[0]))

    return list(map(joined, items))


def _given(settings: Settings) -> dict[str, tuple[str, ...]]:
    def usual(texts: str | tuple[str, ...]) -> tuple[str, ...]:
        numbers = map(address_number, [texts] if isinstance(texts, str) else texts)
        return tuple(address_text(number) for number in numbers if number is not None)

    return {name.lower().rstrip("."): usual(texts) for name, texts in settings.hosts.items()}
