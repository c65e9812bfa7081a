"""From inputs to the portrait of one host."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import timedelta
from difflib import get_close_matches
from typing import Literal

from redshank.detect.baseline.detector import Baseline
from redshank.detect.engine import Engine
from redshank.detect.portrait.habits import Habits
from redshank.detect.portrait.reasons import reasons
from redshank.detect.portrait.standing import Standing
from redshank.incidents.ranking import weight
from redshank.pipeline.analysis import ModelSource, examine
from redshank.pipeline.run import Run
from redshank.schema.addresses import address_number, address_text, mac_number
from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.findings import Evidence, Incident, Kind
from redshank.schema.ledger import Ledger
from redshank.schema.portrait import Identity, Portrait
from redshank.schema.wording import listed
from redshank.sources.inputs import Location

_INSTANT = timedelta(microseconds=1)
_BLAMED, _TARGETED, _WEAK = "It is blamed because", "It is a target because", "There are weak signs that"
_HOST_NAME = re.compile(r"(?=.*[a-z])[\w.-]{1,253}")


def portray(
    run: Run, host: str, only: Sequence[str] = (), model: ModelSource = None, rules: Sequence[Location] = ()
) -> Portrait:
    address = _address_of(host, run)
    habits, standing = Habits(address, run.settings), None

    def look_on(engine: Engine) -> None:
        nonlocal standing
        engine.onlooker = habits.observe
        standing = next((Standing(address, each) for each in engine.detectors if isinstance(each, Baseline)), None)

    engine, incidents = examine(run, only, model, look_on, rules)
    if not habits.seen:
        raise RedshankError(_absence(address_text(address), habits.others()))
    host, is_home, peers = address_text(address), address in engine.site.home, habits.peers()
    first, last = habits.seen
    who = Identity(host, engine.directory.device_at(host, last))
    own = sorted(filter(who.has_part_in, incidents), key=lambda each: (each.is_lead, not who.is_source_of(each)))
    # A logged flow is kept whole, so the ledger may reach beyond the span that was asked for.
    start, end = max(run.ledger.start or first, run.span.since), min(run.ledger.end or last, run.span.until - _INSTANT)
    names = engine.directory.names_at([host, *(peer.label for peer in peers)], last)
    return Portrait(
        address=host,
        name=names.get(host),
        mac=who.mac,
        is_home=is_home,
        role=standing.role if standing else None,
        first_seen=first,
        last_seen=last,
        flows=habits.flows,
        verdict=_verdict(who, own),
        incidents=tuple(engine.directory.with_names(own)),
        reasons=(*_deeds(who, own), *reasons(habits, standing, is_home, run.settings)),
        nearest=standing.nearest if standing else None,
        settled=standing.settled if standing else None,
        profile=standing.profile() if standing else (),
        daily_cycle=habits.daily_cycle(start, end),
        peers=tuple(replace(peer, name=names.get(peer.label)) for peer in peers),
        services=tuple(habits.services()),
        shapes=habits.shapes(),
    )


def _verdict(who: Identity, incidents: Sequence[Incident]) -> Literal["blamed", "targeted", "lead", "not flagged"]:
    if not incidents:
        return "not flagged"
    return "lead" if incidents[0].is_lead else "blamed" if who.is_source_of(incidents[0]) else "targeted"


def _deeds(who: Identity, incidents: Sequence[Incident]) -> Iterator[str]:
    """What it did and what was done to it, by the weightiest evidence of each kind."""
    deeds: dict[str, dict[Kind, Evidence]] = {opening: {} for opening in (_BLAMED, _TARGETED, _WEAK)}
    for incident in incidents:
        for each in incident.evidence:
            if who.has_part_in(each):
                is_weak = incident.is_lead or each.is_weak
                kinds = deeds[_WEAK if is_weak else _BLAMED if who.is_source_of(each) else _TARGETED]
                kinds[each.kind] = max(kinds.get(each.kind, each), each, key=weight)
    for opening, kinds in deeds.items():
        if told := sorted(kinds.values(), key=lambda each: each.start):
            clauses = (f"{_actor(who, each)} {each.action}" for each in told)
            yield f"{opening} {'; '.join(clauses)}."


def _actor(who: Identity, evidence: Evidence) -> str:
    return "it" if evidence.has_one_source and who.is_source_of(evidence) else evidence.actor


def _address_of(host: str, run: Run) -> int:
    """A name takes a pass of its own over the inputs, as the host must be known before its first flow."""
    if (address := address_number(host.strip().strip("[]"))) is not None:
        return address
    name = host.strip().lower().rstrip(".")
    if not _HOST_NAME.fullmatch(name) and mac_number(name) is None:
        raise UsageError(f"{host!r} is not an address or a host name")
    if any(not source.is_file and (not source.path or source.path.exists()) for source in run.inputs):
        raise UsageError(f"finding {host!r} takes a second reading, which a pipe does not allow: give its address")
    scout = copy(run)
    scout.ledger = Ledger()
    engine = Engine([], run.settings, scout.ledger)
    deque(engine.run(scout.read(scout.inputs)), 0)
    addresses = engine.directory.addresses_called(name)
    if not addresses:
        raise RedshankError(f"no host in this input is called {host!r}")
    if addresses[1:]:
        raise RedshankError(
            f"{host!r} has several addresses; choose from {listed([*map(address_text, addresses)], most=8)}"
        )
    return addresses[0]


def _absence(host: str, others: Sequence[str]) -> str:
    hints = [f"{host} does not appear in this input"]
    hints += [f"the most alike is {close}" for close in get_close_matches(host, others[:1000], n=1, cutoff=0.85)]
    if others:
        hints.append(f"the busiest {'are' if others[1:] else 'is'} {listed(others[:3])}")
    return "; ".join(hints)
