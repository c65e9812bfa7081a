"""Puts scores of any kind on one scale: how seldom a benign row reaches them."""

import numpy as np

from redshank.learn.scorers.fusion import Surprise

_LEVELS, _TAIL_SHARE = 96, 0.02
_ROUNDING = 1e-5  # equal rows score this far apart, by their places in a matrix product


def fit_surprise(benign_scores: np.ndarray) -> Surprise:
    """From one column of scores for each member, on benign rows that the members were not fitted on."""
    ordered = np.sort(benign_scores.T.astype(np.float64))
    count = ordered.shape[1]
    levels = ordered[:, count - np.geomspace(count, 1, _LEVELS).round().astype(int)]  # closest together in the tail
    nearly = levels - _ROUNDING * np.abs(levels)
    reaching = count - np.array([np.searchsorted(*member) for member in zip(ordered, nearly, strict=True)])
    highest = ordered[:, -max(int(_TAIL_SHARE * count), 10) :]
    tails = highest.mean(axis=1) - highest[:, 0]
    return Surprise(levels, np.log((count + 1) / reaching), np.maximum(tails, 1e-3))
