"""Second opinions on anomalies.

One that falls just short makes an incident all the same if another detector nearly raised the same deed. One that
another detector knows to be harmless is only a lead.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from redshank.schema.findings import Evidence

_NEARLY = 0.8 / 1.8  # the strength of evidence at 80% of its threshold
_THRESHOLD = 0.5


def corroborate(evidence: Iterable[Evidence]) -> list[Evidence]:
    items = list(evidence)
    witnesses: dict[str, list[Evidence]] = defaultdict(list)
    for each in items:
        # Exfiltration goes by the very bytes that an anomaly does, and so can only excuse it.
        if each.is_excused or (_is_near_miss(each) and each.kind not in ("anomaly", "exfiltration")):
            witnesses[each.sources[0]].append(each)

    def weighed(anomaly: Evidence) -> Evidence:
        others = [other for other in witnesses[anomaly.sources[0]] if is_same_deed(anomaly, other)]
        if excuse := next((other for other in others if other.is_excused), None):
            is_covered = set(anomaly.targets) <= set(excuse.targets)
            return replace(anomaly, strength=min(anomaly.strength, excuse.strength)) if is_covered else anomaly
        if others and _is_near_miss(anomaly):
            summary = f"{anomaly.summary}. Raised because another detector agrees"
            return replace(anomaly, strength=_THRESHOLD, summary=summary)
        return anomaly

    return [weighed(each) if each.kind == "anomaly" and each.has_one_source else each for each in items]


def is_same_deed(one: Evidence, other: Evidence) -> bool:
    is_at_once = one.start <= other.end and other.start <= one.end
    return is_at_once and not set(one.targets).isdisjoint(other.targets)


def _is_near_miss(evidence: Evidence) -> bool:
    return evidence.has_one_source and not evidence.is_context and _NEARLY <= evidence.strength < _THRESHOLD
