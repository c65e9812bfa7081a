"""What follows from alarm or no alarm."""

import numpy as np

from redshank.learn.metrics.intervals import bounds_of, proportion
from redshank.schema.evaluation import Estimate


def alarm_rates(is_attack: np.ndarray, alarms: np.ndarray, attack_share: float) -> dict[str, Estimate]:
    passed, false_alarms, missed, caught = np.bincount(2 * is_attack + alarms, minlength=4).tolist()
    detection, false_alarm = proportion(caught, caught + missed), proportion(false_alarms, false_alarms + passed)
    return {
        "detection_rate": detection,
        "false_alarm_rate": false_alarm,
        "accuracy": proportion(caught + passed, len(alarms)),
        "error_rate": proportion(missed + false_alarms, len(alarms)),
        "precision": proportion(caught, caught + false_alarms),
        "specificity": proportion(passed, false_alarms + passed),
        "f1": _f1(caught, missed + false_alarms),
        "precision_at_attack_share": _precision_at(attack_share, detection, false_alarm),
    }


def _f1(caught: int, mistakes: int) -> Estimate:
    """F1 rises with caught / (caught + mistakes), which is a plain proportion and so has an interval."""
    bounds = bounds_of(proportion(caught, caught + mistakes))
    return Estimate(*(2 * bound / (1 + bound) for bound in bounds)) if bounds else Estimate()


def _precision_at(share: float, detection: Estimate, false_alarm: Estimate) -> Estimate:
    """Test sets are often half attacks. Where attacks are rare, the same rates give far more false alarms than true."""
    found, wrong = bounds_of(detection), bounds_of(false_alarm)
    if not (found and wrong and found[0] + wrong[0]):
        return Estimate()
    pairs = ((found[0], wrong[0]), (found[1], wrong[2]), (found[2], wrong[1]))
    return Estimate(*(share * true / (share * true + (1 - share) * false) for true, false in pairs))
