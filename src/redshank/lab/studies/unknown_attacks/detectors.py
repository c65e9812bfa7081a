"""Redshank's own anomaly detectors, through the pipeline that `analyze` uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from redshank.detect.engine import Engine
from redshank.detect.registry import choose_detectors
from redshank.incidents.casefile import Casefile
from redshank.incidents.telling import build_incidents
from redshank.pipeline.analysis import attributed
from redshank.schema.findings import Evidence
from redshank.schema.ledger import Ledger
from redshank.schema.settings import IncidentSettings, Settings
from redshank.schema.tables import Batch

OWN_THRESHOLD = 1.0
_NEARLY_ONE = 1 - 1e-12


@dataclass(frozen=True)
class DetectorAlarms:
    """Evidence, scored by its ratio to the detector's own threshold."""

    scored: Sequence[tuple[float, Evidence]]
    is_exposed: bool
    _raised: dict[int, list[list[Evidence]]] = field(default_factory=dict)  # by how many pieces reach the threshold

    def incidents(self, threshold: float) -> list[list[Evidence]]:
        if threshold == OWN_THRESHOLD:
            return self._tell([each for _, each in self.scored])
        strong = [(ratio, each) for ratio, each in self.scored if ratio >= threshold]
        if len(strong) not in self._raised:
            rescaled = [replace(each, strength=ratio / (threshold + ratio)) for ratio, each in strong]
            self._raised[len(strong)] = self._tell(rescaled)
        return self._raised[len(strong)]

    def _tell(self, evidence: list[Evidence]) -> list[list[Evidence]]:
        raised = (each for each in build_incidents(evidence, IncidentSettings(), self.is_exposed) if not each.is_lead)
        return [[each for each in incident.evidence if not each.is_weak] for incident in raised]


def run_detectors(batch: Batch, names: Sequence[str]) -> dict[str, DetectorAlarms]:
    """One name runs as `--only` would run it. Several single detectors share the work, but each gets a whole budget."""
    engine = Engine(choose_detectors(names), Settings(), Ledger())
    casefiles, is_shared = {name: Casefile() for name in names}, len(names) > 1
    if is_shared:
        engine.site.budget.per_week *= max(len(engine.site.budget.shares), 1)
    for evidence in engine.run([batch]):
        casefiles[evidence.detector if is_shared else names[0]].add(evidence)
    return {name: _alarms(casefile, engine) for name, casefile in casefiles.items()}


def _alarms(casefile: Casefile, engine: Engine) -> DetectorAlarms:
    scored = [(each.strength / (1 - min(each.strength, _NEARLY_ONE)), each) for each in attributed(engine, casefile)]
    return DetectorAlarms(scored, engine.site.is_exposed)
