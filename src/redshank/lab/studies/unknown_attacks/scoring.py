"""Counts what one model found on some days, at its own threshold and along a curve."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from redshank.detect.detector import LEAD_RATIO
from redshank.lab.studies.unknown_attacks.alarms import Alarm, Alarms, overlaps
from redshank.lab.studies.unknown_attacks.detectors import OWN_THRESHOLD
from redshank.lab.studies.unknown_attacks.plain import PLAIN_METHODS
from redshank.lab.studies.unknown_attacks.splicing import Splice
from redshank.lab.studies.unknown_attacks.trials import DayTrials
from redshank.learn.metrics.intervals import proportion
from redshank.schema.evaluation import Count, ModelCurve, OperatingPoint

FALSE_PER_DAY = (0, 0.5, 1, 2)
_RANK_STEP = 1.1  # every one of the highest scores is tried as a threshold, and further down ever fewer
_DAY_DIGITS = 2  # a recording that is a minute short of 24 hours is still a day


def model_curve(model: str, trials: Sequence[DayTrials]) -> ModelCurve:
    """Each point has the best detection among the thresholds that come before the first with too many false incidents.

    Lower ones do not count even if they have fewer, for there alarms run together into one incident that never ends.
    """
    days = round(sum(each.day.days for each in trials), _DAY_DIGITS)
    best: dict[float, OperatingPoint] = {}
    limits = list(FALSE_PER_DAY)
    for threshold in _thresholds(model, trials):
        false = _false_incidents(model, trials, threshold)
        if not (limits := [limit for limit in limits if false <= limit * days]):
            break
        point = _point(model, trials, threshold)
        for limit in limits:
            if limit not in best or point.attacks_found.hits > best[limit].attacks_found.hits:
                best[limit] = replace(point, most_false_per_day=limit)
    own = None if model in PLAIN_METHODS else _point(model, trials, OWN_THRESHOLD)
    return ModelCurve(model, own, list(best.values()))


def flagged(model: str, trials: DayTrials, threshold: float) -> list[bool]:
    """For each splice: whether an incident names its host at a time when, on the unspliced day, none does."""
    usual = _raised(trials.unspliced[model], threshold)
    return [_is_flagged(spliced, alarms[model], usual, threshold) for spliced, alarms in trials.spliced]


def count(outcomes: Iterable[bool]) -> Count:
    listed = list(outcomes)
    return Count(sum(listed), len(listed), proportion(sum(listed), len(listed)))


def _is_flagged(spliced: Splice, alarms: Alarms, usual: list[Alarm], threshold: float) -> bool:
    if not any(score >= threshold and spliced.is_named_by(alarm) for score, alarm in alarms.scored):
        return False  # spares building the incidents
    anyway = list(filter(spliced.is_named_by, usual))
    named = filter(spliced.is_named_by, _raised(alarms, threshold))
    return any(not any(overlaps(alarm, other.start, other.end) for other in anyway) for alarm in named)


def _raised(alarms: Alarms, threshold: float) -> list[Alarm]:
    return [alarm for incident in alarms.incidents(threshold) for alarm in incident]


def _thresholds(model: str, trials: Sequence[DayTrials]) -> Iterator[float]:
    """From the highest down, each just above the score of a false alarm, and last the lowest that the model reports."""
    scores = {score for each in trials for score, alarm in each.unspliced[model].scored if each.day.is_false(alarm)}
    ranked, rank = sorted(scores, reverse=True), 0
    while rank < len(ranked):
        yield math.nextafter(ranked[rank], math.inf)
        rank = max(rank + 1, int(rank * _RANK_STEP))
    yield 0 if model in PLAIN_METHODS else LEAD_RATIO


def _false_incidents(model: str, trials: Sequence[DayTrials], threshold: float) -> int:
    return sum(
        any(map(each.day.is_false, incident))
        for each in trials
        for incident in each.unspliced[model].incidents(threshold)
    )


def _point(model: str, trials: Sequence[DayTrials], threshold: float) -> OperatingPoint:
    outcomes = [
        (spliced.episode.is_decoy, is_flagged)
        for each in trials
        for (spliced, _), is_flagged in zip(each.spliced, flagged(model, each, threshold), strict=True)
    ]
    attacks, decoys = (count(hit for is_decoy, hit in outcomes if is_decoy == wanted) for wanted in (False, True))
    false = _false_incidents(model, trials, threshold)
    return OperatingPoint(None, threshold, attacks, decoys, false, false / sum(each.day.days for each in trials))
