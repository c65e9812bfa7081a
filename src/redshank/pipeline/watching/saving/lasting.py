"""What outlasts a change of release, settings or detectors, because it is saved by name: baseline and evidence."""

from dataclasses import dataclass

from redshank.detect.baseline.detector import Baseline
from redshank.detect.baseline.saving import restore, state_of
from redshank.detect.site_saving import restore_site, site_state
from redshank.incidents.casefile import Casefile
from redshank.learn.state import State
from redshank.pipeline.watching.case import Case
from redshank.pipeline.watching.retiring import History
from redshank.pipeline.watching.saving.archive import ArchiveReader, ArchiveWriter
from redshank.schema.findings import Evidence
from redshank.store.documents import decode, encode


@dataclass(frozen=True)
class _Findings:
    evidence: tuple[Evidence, ...]
    dropped: int
    history: History


def write_lasting(case: Case, archive: ArchiveWriter) -> None:
    facts: dict[str, object] = {"findings": _Findings(tuple(case.casefile), case.casefile.dropped, case.history)}
    if (baseline := _baseline_of(case)) and baseline.profiles.tick:
        state = state_of(baseline) | site_state(case.engine.site)
        facts |= {
            "baseline": state.facts,
            "arrays": dict(zip(state.names, map(archive.array, state.arrays), strict=True)),
        }
    archive.facts(encode(facts))


def restore_findings(case: Case, archive: ArchiveReader) -> None:
    findings = decode(_Findings, archive.facts["findings"])
    case.casefile, case.history = Casefile(findings.evidence, findings.dropped), findings.history


def restore_baseline(case: Case, archive: ArchiveReader) -> bool:
    """Into a fresh engine. One that has started from `--model` keeps that. A method that is new learns as it goes."""
    baseline, facts = _baseline_of(case), archive.facts.get("baseline")
    if not (baseline and facts) or baseline.profiles.tick:
        return False
    state = State.of(facts, {name: archive.array(file) for name, file in archive.facts["arrays"].items()})
    watches = baseline.watches
    baseline.watches = [watch for watch in watches if watch.method.name in state.texts("methods")]
    restore(baseline, state)
    baseline.watches = watches
    restore_site(case.engine.site, state)
    return True


def _baseline_of(case: Case) -> Baseline | None:
    return next((each for each in case.engine.detectors if isinstance(each, Baseline)), None)
