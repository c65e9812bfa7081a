"""A scanner can hide among decoys, by sending every probe from several forged addresses as well as its own."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from redshank.schema.findings import MOST_PARTIES, Evidence, Traffic
from redshank.schema.wording import counted

_TOGETHER = timedelta(seconds=2)
_FEWEST = 3


def merge_decoys(evidence: Iterable[Evidence]) -> list[Evidence]:
    """Scans of the same ports and hosts that start and end together become one."""
    groups: list[list[Evidence]] = []
    latest: dict[object, list[Evidence]] = {}
    for each in sorted(evidence, key=lambda each: (each.start, each.detector, each.subject)):
        deed = each.action, frozenset(each.targets)
        group = latest.get(deed) if each.kind in ("port_scan", "host_sweep") else None
        if not group or max(each.start - group[0].start, abs(each.end - group[0].end)) > _TOGETHER:
            groups.append(group := [])
            latest[deed] = group
        group.append(each)
    return [each for group in groups for each in ([_merge(group)] if len(group) >= _FEWEST else group)]


def _merge(scans: list[Evidence]) -> Evidence:
    sources, first = [name for each in scans for name in each.sources], scans[0]
    return replace(
        first,
        sources=tuple(sources[:MOST_PARTIES]),
        source_count=len(sources),
        actor=f"{counted(len(sources), 'address')} in step",
        summary=f"{first.summary}; the same from each of {len(sources)} addresses, so all but one are probably decoys",
        traffic=Traffic(first.traffic.peers, (), first.traffic.protocols, first.traffic.ports)
        if first.traffic.peers
        else first.traffic,
    )
