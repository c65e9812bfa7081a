"""An anomaly that falls just short makes an incident all the same if another detector nearly raised the same deed."""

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
        # Exfiltration goes by the very bytes that an anomaly does, and so is no second opinion.
        if _is_near_miss(each) and each.kind not in ("anomaly", "exfiltration"):
            witnesses[each.sources[0]].append(each)

    def raised(each: Evidence) -> Evidence:
        others = witnesses[each.sources[0]] if each.kind == "anomaly" and _is_near_miss(each) else ()
        if not any(is_same_deed(each, other) for other in others):
            return each
        return replace(each, strength=_THRESHOLD, summary=f"{each.summary}. Raised because another detector agrees")

    return list(map(raised, items))


def is_same_deed(one: Evidence, other: Evidence) -> bool:
    is_at_once = one.start <= other.end and other.start <= one.end
    return is_at_once and not set(one.targets).isdisjoint(other.targets)


def _is_near_miss(evidence: Evidence) -> bool:
    return evidence.has_one_source and not evidence.is_context and _NEARLY <= evidence.strength < _THRESHOLD
