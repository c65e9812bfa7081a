"""Groups evidence into stories.

Three things tie evidence together, each within a gap of time:

- the same culprit;
- a host that was broken into, and what that host then did itself;
- for weak evidence, a strong piece that explains it.

Sharing a target is not among them: every server has many unrelated visitors.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from redshank.schema.findings import Evidence

_APPROACHES = ("port_scan", "host_sweep", "password_guessing", "lateral_movement", "signature", "malformed")
_CALLS_HOME = ("beacon", "dns_tunnel", "generated_domains", "exfiltration")
_FEW_GUESSERS = 2


class _Groups:
    """Disjoint sets of evidence, which is known by its index in order of time."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def root(self, index: int) -> int:
        while self._parents[index] != index:
            self._parents[index] = index = self._parents[self._parents[index]]
        return index

    def join(self, one: int, other: int) -> None:
        first, second = sorted((self.root(one), self.root(other)))
        self._parents[second] = first


def correlate(evidence: Iterable[Evidence], gap: timedelta) -> list[list[Evidence]]:
    """Each group is in order of time."""
    items = sorted(evidence, key=lambda each: (each.start, each.detector, each.subject))
    groups = _Groups(len(items))
    by_culprit: dict[str, list[int]] = defaultdict(list)
    by_victim: dict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        by_culprit[_culprit(item)].append(index)
        is_break_in = not item.is_weak and (item.entered or item.kind == "password_guessing")
        for victim in (item.entered or item.targets) if is_break_in else ():
            by_victim[victim].append(index)
    for culprit, deeds in by_culprit.items():
        for position, index in enumerate(deeds):
            address = items[index].sources[0] if culprit == items[index].device else culprit
            for link in (
                _earlier_deed(items, index, deeds, position, gap),
                _way_in(items, index, by_victim[address], gap),
            ):
                if link is not None:
                    groups.join(index, link)
    stories: dict[int, list[Evidence]] = defaultdict(list)
    for index, item in enumerate(items):
        stories[groups.root(index)].append(item)
    return list(stories.values())


def _culprit(evidence: Evidence) -> str:
    """A crowd's members say nothing about each other, so it goes by its victim. Nor do the clients of a relay."""
    if evidence.is_relayed:
        return f"{evidence.detector} {evidence.subject}"
    if evidence.device:
        return evidence.device
    return evidence.sources[0] if evidence.has_one_source else f"against {evidence.targets[0]}"


def _is_near(one: Evidence, other: Evidence, gap: timedelta) -> bool:
    return max(one.start, other.start) - min(one.end, other.end) <= gap


def _earlier_deed(items: list[Evidence], index: int, deeds: list[int], position: int, gap: timedelta) -> int | None:
    """Another deed of the same culprit that this one belongs with."""
    item = items[index]
    if not item.is_weak:
        strong = (other for other in reversed(deeds[:position]) if not items[other].is_weak)
        return next((other for other in strong if _is_near(item, items[other], gap)), None)
    near = (other for other in deeds if other != index and _is_near(item, items[other], gap))
    related = (other for other in near if _explains(items[other], item))
    return min(related, key=lambda other: items[other].is_weak, default=None)


def _explains(other: Evidence, weak: Evidence) -> bool:
    """Every host has harmless timers and uploads, so those join a story only by a shared destination."""
    if not set(other.targets).isdisjoint(weak.targets):
        return not other.is_context
    return not other.is_weak and (weak.kind in _APPROACHES or weak.is_context)


def _way_in(items: list[Evidence], index: int, attacks: list[int], gap: timedelta) -> int | None:
    """The attack on a host that led to this deed of its own."""
    deed = items[index]
    if deed.is_weak and deed.kind == "exfiltration":  # most likely the host's usual backup
        return None
    before = [other for other in attacks if items[other].start < deed.start and _is_near(deed, items[other], gap)]
    if successes := [other for other in before if items[other].entered]:
        return successes[-1]
    # The input may not show a guess that worked. A host that starts to call home right after says so itself.
    is_telling = deed.kind in _CALLS_HOME and not deed.is_weak and 0 < len(before) <= _FEW_GUESSERS
    return before[-1] if is_telling else None
