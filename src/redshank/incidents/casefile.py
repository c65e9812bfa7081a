"""The latest evidence on each subject."""

from collections.abc import Iterator
from dataclasses import replace

from redshank.schema.findings import Evidence

_MOST_SUBJECTS = 10_000


class Casefile:
    """Detectors report a suspect again whenever it is active. Each report replaces the one that it overlaps."""

    def __init__(self) -> None:
        self._subjects: dict[tuple[str, str], list[Evidence]] = {}
        self.dropped = 0

    def __iter__(self) -> Iterator[Evidence]:
        return (evidence for episodes in self._subjects.values() for evidence in episodes)

    def add(self, evidence: Evidence) -> None:
        episodes = self._subjects.setdefault((evidence.detector, evidence.subject), [])
        if episodes and evidence.start <= episodes[-1].end:
            earlier = episodes.pop()
            # Once the window has slid past the start, the newer report no longer covers the older.
            fuller = earlier if earlier.start < evidence.start and earlier.strength > evidence.strength else evidence
            evidence = replace(fuller, start=min(earlier.start, evidence.start), end=max(earlier.end, evidence.end))
        episodes.append(evidence)
        if len(self._subjects) > _MOST_SUBJECTS:
            self._drop_weakest()

    def _drop_weakest(self) -> None:
        def worth(subject: tuple[str, str]) -> tuple[bool, float]:
            return max((each.direction != "inbound", each.strength) for each in self._subjects[subject])

        for subject in sorted(self._subjects, key=worth)[: _MOST_SUBJECTS // 10]:
            self.dropped += sum(not each.is_weak for each in self._subjects.pop(subject))
