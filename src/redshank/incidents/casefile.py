"""The latest evidence on each subject."""

from collections.abc import Iterable, Iterator

from redshank.schema.findings import Evidence

_MOST_SUBJECTS = 10_000
_MOST_EPISODES = 100


class Casefile:
    """Detectors report a suspect again whenever it is active. A report is kept until others cover its time."""

    def __init__(self, held: Iterable[Evidence] = (), dropped: int = 0) -> None:
        """`held` is all that another casefile gave."""
        self._subjects: dict[tuple[str, str], list[Evidence]] = {}
        for each in held:
            self._subjects.setdefault((each.detector, each.subject), []).append(each)
        self.dropped = dropped

    def __iter__(self) -> Iterator[Evidence]:
        return (evidence for episodes in self._subjects.values() for evidence in episodes)

    def add(self, evidence: Evidence) -> None:
        subject = evidence.detector, evidence.subject
        since = evidence.revises_since or evidence.start
        episodes = [each for each in self._subjects.get(subject, ()) if not since <= each.start <= evidence.end]
        # As the window slides over a long campaign, about one report per window is enough to cover it.
        if len(episodes) >= 2 and episodes[-2].start <= evidence.start <= episodes[-2].end:
            episodes.pop()
        self._subjects[subject] = [*episodes, evidence]
        if len(episodes) >= _MOST_EPISODES:
            self._subjects[subject].remove(min(episodes, key=lambda each: each.strength))
            self.dropped += 1
        if len(self._subjects) > _MOST_SUBJECTS:
            self._drop_weakest()

    def remove(self, evidence: Iterable[Evidence]) -> None:
        gone = set(map(id, evidence))
        kept = ((subject, [each for each in own if id(each) not in gone]) for subject, own in self._subjects.items())
        self._subjects = {subject: own for subject, own in kept if own}

    def copy(self) -> "Casefile":
        return Casefile(self, self.dropped)

    def _drop_weakest(self) -> None:
        def worth(subject: tuple[str, str]) -> tuple[bool, float]:
            return max((each.direction != "inbound", each.strength) for each in self._subjects[subject])

        for subject in sorted(self._subjects, key=worth)[: _MOST_SUBJECTS // 10]:
            self.dropped += sum(not each.is_weak for each in self._subjects.pop(subject))
