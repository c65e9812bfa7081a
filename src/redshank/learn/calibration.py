"""False alarms as a budget: the threshold comes from benign rows that the detector was not fitted on."""

import math

import numpy as np

DEFAULT_FALSE_ALARM_RATE = 0.01


def conformal_threshold(benign_scores: np.ndarray, rate: float) -> float:
    """A new benign row scores above this with a probability of at most `rate`, given at least 1 / rate scores."""
    rank = min(math.ceil((len(benign_scores) + 1) * (1 - rate)), len(benign_scores))
    return float(np.partition(benign_scores, rank - 1)[rank - 1])
