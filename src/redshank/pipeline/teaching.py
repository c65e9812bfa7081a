"""Carries a store's verdicts and allow rules to an engine."""

from collections.abc import Callable
from functools import partial

from redshank.detect.engine import Engine
from redshank.schema.allowing import Allowance
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings
from redshank.schema.verdicts import Judgement, Lessons
from redshank.store import Store
from redshank.store.allow_rules import active_rules
from redshank.store.verdicts import find_verdicts, latest_words

_MOST_VERDICTS = 5000  # the latest so many teach


class Teacher:
    """Reads the store. It holds nothing that a restart must keep."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._evidence: dict[int, tuple[Evidence, ...]] = {}  # of each verdict
        self._last: object = None

    def news(self) -> Lessons | None:
        """All that stands, the first time and whenever it has changed, as when a rule expires."""
        rules, words = active_rules(self._store), latest_words(self._store, _MOST_VERDICTS)
        if (rules, words) == self._last:
            return None
        found = find_verdicts(self._store, sorted(words.keys() - self._evidence.keys()))
        known = self._evidence | {each.id: each.incident.evidence for each in found}
        self._evidence, self._last = {number: known[number] for number in sorted(words)}, (rules, words)

        def evidence(verdict: Judgement, stands: bool) -> tuple[Evidence, ...]:
            judged = (some for number, some in self._evidence.items() if words[number] == (verdict, stands))
            return tuple(each for some in judged for each in some)

        kinds = evidence("benign", True), evidence("confirmed", True), evidence("confirmed", False)
        return Lessons(tuple(each.rule for each in rules), *kinds)

    def lesson(self, settings: Settings) -> Callable[[Engine], None] | None:
        """The news, for whichever thread has the engine."""
        return partial(teach, lessons=lessons, settings=settings) if (lessons := self.news()) else None


def teach(engine: Engine, lessons: Lessons, settings: Settings) -> None:
    """Between batches, on the engine's own thread."""
    engine.allowances = [Allowance(rule) for rule in (*settings.allow, *lessons.rules)]
    for detector in engine.detectors:
        detector.teach(lessons)
