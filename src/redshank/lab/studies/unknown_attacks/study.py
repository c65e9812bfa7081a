"""The study as a whole. To run a part of it, as while settings are being chosen:

UnknownAttacks(roles=["choosing"], methods=["peak", "markov"]).reproduce(Path("traffic"))
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from redshank.detect.registry import choose_detectors
from redshank.lab.studies.unknown_attacks.detectors import OWN_THRESHOLD
from redshank.lab.studies.unknown_attacks.episodes import DECOY
from redshank.lab.studies.unknown_attacks.material import ROLES, load_material
from redshank.lab.studies.unknown_attacks.plain import PLAIN_METHODS
from redshank.lab.studies.unknown_attacks.scoring import FALSE_PER_DAY, count, flagged, model_curve
from redshank.lab.studies.unknown_attacks.trials import DayTrials, parallel_map, try_day
from redshank.learn.registry import DETECTORS
from redshank.schema.evaluation import Comparison, ModelCurve, NetworkResults, SpliceResult, SplicingStudy

_METHODS = (
    *("peak", "threshold", "mean-std", "multivariate", "markov", "time-series"),
    *(entry.name for entry in DETECTORS.values() if entry.family == "one-class"),
    *("sketch-pca", "sketch-gamma", "hough", "kl-divergence", "backbone-vote"),
)
_COMPARED_AT = 1
_MOST_WORKERS = 8
_PROTOCOL = "real attacks, and benign decoys, spliced one at a time into benign days as the work of one of their hosts"
_NOTES = (
    "A curve's thresholds are picked on the very networks that it reports, so only a model's own threshold is a "
    "fair test. The plain methods have none, and the comparison gives them their best.",
    "Ranges are 95% Wilson intervals. Each attack is spliced into every day, so the true ranges are wider.",
    "two-tier takes no part: it needs packets, and splices are made of flows.",
)


@dataclass(frozen=True)
class UnknownAttacks:
    default: str = "baseline"  # has a run of its own
    methods: Sequence[str] = _METHODS  # single detectors, which share a run
    roles: Sequence[str] = ROLES
    kinds: Sequence[str] = ()  # of attack; all of them unless given
    seed: int = 0
    workers: int = min(os.cpu_count() or 1, _MOST_WORKERS)

    def reproduce(self, folder: Path) -> SplicingStudy:
        material = load_material(folder, self.roles, self.kinds)
        runs = list(filter(None, ([self.default], self.methods)))
        for names in runs:
            choose_detectors(names)  # a wrong name fails here, not in a worker
        with parallel_map(self.workers) as mapper:
            results = [
                self._results(role, [try_day(day, material.episodes, runs, self.seed, mapper) for day in days])
                for role, days in material.days.items()
            ]
        has_decoys = any(episode.is_decoy for episode in material.episodes)
        warnings = [] if has_decoys else ["no short benign case is listed, so there are no decoys"]
        return SplicingStudy("unknown-attacks", _PROTOCOL, self.seed, results, material.left_out, [*_NOTES], warnings)

    def _results(self, role: str, trials: Sequence[DayTrials]) -> NetworkResults:
        models = [model_curve(name, trials) for name in (self.default, *self.methods, *PLAIN_METHODS)]
        splices = [result for each in trials for result in _splice_results(self.default, each)]
        kinds = sorted({each.kind for each in splices} - {DECOY})
        by_kind = {kind: count(each.flagged for each in splices if each.kind == kind) for kind in kinds}
        comparison = _compare(models, sum(each.misses for each in by_kind.values()))
        names, days = [each.day.name for each in trials], sum(each.day.days for each in trials)
        return NetworkResults(role, names, days, models, by_kind, comparison, splices)


def _splice_results(model: str, trials: DayTrials) -> Iterator[SpliceResult]:
    for (spliced, alarms), is_flagged in zip(trials.spliced, flagged(model, trials, OWN_THRESHOLD), strict=True):
        yield SpliceResult(
            network=trials.day.name,
            name=spliced.episode.name,
            kind=spliced.episode.kind,
            harmless=list(spliced.episode.harmless),
            host=spliced.host,
            start=spliced.start.isoformat(),
            end=spliced.end.isoformat(),
            flagged=is_flagged,
            score=max((score for score, alarm in alarms[model].scored if spliced.is_named_by(alarm)), default=0),
        )


def _compare(models: Sequence[ModelCurve], own_misses: int) -> Comparison:
    misses = {each.model: each.curve[FALSE_PER_DAY.index(_COMPARED_AT)].attacks_found.misses for each in models}
    better = min(PLAIN_METHODS, key=misses.__getitem__)
    return Comparison(_COMPARED_AT, better, misses[better], misses[models[0].model], own_misses)
