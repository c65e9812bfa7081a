"""Decides whom to block, and keeps the firewall in line with the store."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Protocol

from redshank.detect.relays import Relays
from redshank.respond.blocking.protection import Protection, harm_suffered
from redshank.respond.blocking.sight import Sight
from redshank.schema.addresses import address_number, address_text
from redshank.schema.findings import Evidence, Incident
from redshank.schema.settings import Settings
from redshank.schema.severity import is_at_least
from redshank.schema.status import IN_QUEUE
from redshank.schema.wording import duration, printable
from redshank.store import Store, blocks
from redshank.store.allow_rules import active_rules
from redshank.store.blocks import Block
from redshank.store.incidents import changes_since, find_incident, last_change

_log = logging.getLogger(__name__)
_SLACK = timedelta(minutes=1)  # a scan's times are those of its failures, and the open port may come first or last
_GRACE = timedelta(seconds=10)  # what failed just as a block ended is the block's doing
_CHECK_SECONDS = 30  # between checks that the kernel still has our table, and that no block has become harmful
_FORGET_SECONDS = 3600
_MOST_SOURCES = 500  # of one incident, the latest
_STALE = "the evidence is not of the present, by this machine's clock"
_UNPROVEN = "it completed no TCP handshake with the target, so its address may be forged"


class Gate(Protocol):
    def hold(self, seconds: dict[str, int]) -> None: ...


class Blocker:
    """Without a gate it is a dry run."""

    def __init__(self, store: Store, origin: str, settings: Settings, gate: Gate | None) -> None:
        self.sight: Sight | None = None  # the watcher replaces it before it publishes
        self._store, self._origin, self._settings, self._gate = store, origin, settings, gate
        self._policy, self._change = settings.blocking, last_change(store)
        self._unproven: dict[str, datetime] = {}  # incidents to look at again until then, though they do not change
        self._stale: set[tuple[str, int]] = set()  # incidents and sources that need no second look while they stay so
        self._last_sight: Sight | None = None
        self.held: set[int] = set()  # the ids of the blocks in force
        self._checked_at = self._forgot_at = -math.inf

    def work(self) -> None:
        changes = changes_since(self._store, self._change)  # first, so that the sight is no older than they are
        sight, is_check_due = self.sight, time.monotonic() - self._checked_at >= _CHECK_SECONDS
        relays = sight.relays if sight else Relays(self._settings.relays)
        protection = cache(lambda: self._protection(relays))
        try:
            if is_check_due or changes.incidents:
                for block in blocks.standing_blocks(self._store, self._origin):
                    if why := self._cause_to_lift(block, protection()):
                        blocks.lift_block(self._store, block, why)
            if sight:
                for incident, source, deed in self._suspects({each.incident.id for each in changes.incidents}, sight):
                    self._decide(incident, source, deed, sight, protection())
                self._change, self._last_sight = changes.change, sight
        finally:
            self._enforce(is_check_due)  # an undo must work even while nothing can be decided
        if time.monotonic() - self._forgot_at >= _FORGET_SECONDS:
            blocks.forget_old_blocks(self._store)
            self._stale.clear()
            self._forgot_at = time.monotonic()

    def _protection(self, relays: Relays) -> Protection:
        return Protection(self._settings, [each.rule for each in active_rules(self._store)], relays)

    def _cause_to_lift(self, block: Block, protection: Protection) -> str | None:
        if block.is_dry_run != (self._gate is None):
            return "the mode of blocking has changed"
        stored = find_incident(self._store, block.incident_id)
        if stored and stored.status not in IN_QUEUE:
            return f"its incident is now {stored.status}"
        return protection.objection(address_number(block.address) or 0)

    def _suspects(self, changed: set[str], sight: Sight) -> Iterator[tuple[Incident, int, Evidence]]:
        now = datetime.now(UTC)
        self._unproven = {each: until for each, until in self._unproven.items() if until > now}
        ids = changed if sight is self._last_sight else changed.union(self._unproven)
        for stored in filter(None, [find_incident(self._store, each) for each in sorted(ids)]):
            incident = stored.incident
            is_ours = stored.origin == self._origin and stored.status in IN_QUEUE and not incident.is_lead
            if is_ours and is_at_least(incident.severity, self._policy.min_severity):
                for source, deed in self._latest_deeds(sight.evidence.get(incident.id, incident.evidence)):
                    is_stale = not self._is_recent(deed)
                    if not (is_stale and (incident.id, source) in self._stale):
                        yield incident, source, deed
                    if is_stale:
                        self._stale.add((incident.id, source))

    def _latest_deeds(self, evidence: Sequence[Evidence]) -> list[tuple[int, Evidence]]:
        """Of each source, among the kinds that call for a block."""
        latest: dict[int | None, Evidence] = {}
        for deed in sorted(evidence, key=lambda each: each.end, reverse=True):
            for text in deed.sources if deed.kind in self._policy.kinds and not deed.is_weak else ():
                latest.setdefault(address_number(text), deed)
        return [(source, deed) for source, deed in latest.items() if source is not None][:_MOST_SOURCES]

    def _decide(self, incident: Incident, source: int, deed: Evidence, sight: Sight, protection: Protection) -> None:
        address, now = address_text(source), datetime.now(UTC)
        history = blocks.blocks_of(self._store, self._origin, address)
        earlier = [each for each in history if each.action != "refused" and each.is_dry_run == (self._gate is None)]
        ended = max((each.ends_at for each in earlier), default=None)
        if ended and (ended > now or deed.end <= ended + _GRACE):
            return  # that block was the answer to this
        since = max(deed.start - _SLACK, ended or deed.start - _SLACK)
        refusal = (
            (None if self._is_recent(deed) else _STALE)
            or protection.objection(source)
            or ("it relays for clients that are not known" if deed.is_relayed else None)
            or self._pardon(incident, earlier)
            or (None if sight.has_shaken_hands(source, deed, since, deed.end + _SLACK) else _UNPROVEN)
            or harm_suffered(self._store, source)
            or self._fullness()
        )
        if refusal == _UNPROVEN and deed.has_one_source:
            self._unproven[incident.id] = max(deed.end + _SLACK, self._unproven.get(incident.id, now))
        said = [each.reason for each in history if each.incident_id == incident.id]
        if refusal not in said and not (said and refusal == _STALE):  # the reason at the time says more
            self._record(address, incident, deed, refusal)

    def _is_recent(self, deed: Evidence) -> bool:
        return abs((datetime.now(UTC) - deed.end).total_seconds()) <= self._policy.max_age_seconds

    def _pardon(self, incident: Incident, earlier: Sequence[Block]) -> str | None:
        for block in (each for each in earlier if each.undone_by):
            if (stored := find_incident(self._store, block.incident_id)) and stored.incident.id == incident.id:
                return f"{block.undone_by} undid its block for this incident"
        return None

    def _fullness(self) -> str | None:
        is_full = len(blocks.standing_blocks(self._store, self._origin)) >= self._policy.max_blocks
        return "blocking.max_blocks is reached" if is_full else None

    def _record(self, address: str, incident: Incident, deed: Evidence, refusal: str | None) -> None:
        now, seconds = datetime.now(UTC), 0 if refusal else self._policy.seconds
        block = Block(
            address=address,
            action="refused" if refusal else self._policy.action,
            is_dry_run=self._gate is None,
            origin=self._origin,
            incident_id=incident.id,
            reason=refusal or f"it {deed.action}",
            decided_at=now,
            expires_at=now + timedelta(seconds=seconds),
        )
        blocks.record(self._store, block)
        if not refusal:
            verb = "would block" if block.is_dry_run else "blocking"
            _log.info("%s %s for %s: %s", verb, address, duration(seconds), printable(block.reason))

    def _enforce(self, is_check_due: bool) -> None:
        standing = blocks.standing_blocks(self._store, self._origin)[: self._policy.max_blocks]
        standing = [each for each in standing if each.is_dry_run == (self._gate is None)]
        wanted, now = {each.id for each in standing}, datetime.now(UTC)
        if self._gate and (is_check_due or wanted != self.held):
            left = {each.address: math.ceil((each.expires_at - now).total_seconds()) for each in standing}
            self._gate.hold({address: min(max(each, 1), self._policy.seconds) for address, each in left.items()})
        self.held = wanted
        self._checked_at = time.monotonic() if is_check_due else self._checked_at
