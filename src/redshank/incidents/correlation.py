"""Groups the evidence that is about the same parties at about the same time."""

from collections.abc import Iterable
from datetime import timedelta

from redshank.schema.findings import Evidence


def correlate(evidence: Iterable[Evidence], gap: timedelta) -> list[list[Evidence]]:
    """Each group is in order of time."""
    groups: list[list[Evidence]] = []
    open_groups: dict[str, list[Evidence]] = {}
    for item in sorted(evidence, key=lambda each: (each.start, each.detector, each.subject)):
        party = _party(item)
        group = open_groups.get(party)
        if group is None or item.start - max(each.end for each in group) > gap:
            group = open_groups[party] = []
            groups.append(group)
        group.append(item)
    return groups


def _party(evidence: Evidence) -> str:
    """The culprit; or for a crowd, whose members say nothing about each other, the victim."""
    return evidence.sources[0] if evidence.source_count == 1 else f"against {evidence.targets[0]}"
