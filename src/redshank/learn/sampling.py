"""Samples for the methods whose cost grows faster than their input."""

import numpy as np

from redshank.learn.training import Training

_RARE_SHARE = 0.2  # of the sample, set aside in equal parts for the classes


def sampled(training: Training, most: int, purpose: str = "fitted on") -> Training:
    """At most about `most` rows, with a note if any were left out."""
    if len(training.rows) <= most:
        return training
    chosen = stratified(training.codes, most, training.random)
    rare = ", with rare classes kept" if training.codes.any() else ""
    training.notes.append(f"{purpose} a sample of {len(chosen):,} of {len(training.rows):,} rows{rare}")
    return training.only(chosen)


def stratified(codes: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Row indices. Each class has a small fixed quota, and the rest is shared in proportion."""
    sizes = np.bincount(codes)
    assured = np.minimum(sizes, max(1, int(_RARE_SHARE * most) // int(np.count_nonzero(sizes))))
    rest = sizes - assured
    quotas = assured + rest * min(max(most - assured.sum(), 0), rest.sum()) // max(rest.sum(), 1)
    parts = [random.permutation(np.flatnonzero(codes == code))[:quota] for code, quota in enumerate(quotas)]
    return np.sort(np.concatenate(parts))
