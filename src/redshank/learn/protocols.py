"""Ways to part rows into training and test. No row is tested twice, so the splits' counts can be added up.

Classes are given as `codes`, with 0 for benign.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from redshank.schema.errors import RedshankError

TEST_SHARE = 0.3
_LEAST_BENIGN_PARTS = 3


class Split(NamedTuple):
    name: str
    train: np.ndarray  # row numbers
    test: np.ndarray

    @classmethod
    def testing(cls, name: str, chosen: np.ndarray) -> "Split":
        return cls(name, np.flatnonzero(~chosen), np.flatnonzero(chosen))


def hold_out(codes: np.ndarray, random: np.random.Generator) -> list[Split]:
    """The same share of every class."""
    return [Split.testing("hold-out", _dealt(codes, 10, random) >= round(10 * (1 - TEST_SHARE)))]


def k_fold(codes: np.ndarray, folds: int, random: np.random.Generator) -> list[Split]:
    if folds > len(codes):
        raise RedshankError(f"{len(codes):,} rows are too few for {folds:,} folds")
    hands = _dealt(codes, folds, random)
    return [Split.testing(f"fold {fold + 1}", hands == fold) for fold in range(folds)]


def time_ordered(times: np.ndarray, folds: int | None) -> list[Split]:
    """Train on all that came before each test period. Rows with the same time stay together."""
    order = np.argsort(times, kind="stable")
    shares = np.arange(1, folds + 1) / (folds + 1) if folds else np.array([1 - TEST_SHARE])
    ordered = times[order]
    cuts = np.unique(np.searchsorted(ordered, ordered[(shares * len(times)).astype(int)]))
    if not cuts.any():
        raise RedshankError("the rows have too few different times to train on earlier ones and test on later ones")
    periods = enumerate(pairwise([*cuts[cuts > 0], len(times)]), 1)
    return [Split(f"period {number}", order[:start], order[start:end]) for number, (start, end) in periods]


def unseen(codes: np.ndarray, groups: Mapping[str, Sequence[int]], random: np.random.Generator) -> list[Split]:
    """Each group of attack classes is tested whole and never trained on, beside its own part of the benign rows."""
    if len(groups) < 2:
        raise RedshankError("leaving an attack type out of training takes two or more attack types")
    hands = _dealt(codes, max(len(groups), _LEAST_BENIGN_PARTS), random)
    return [
        Split.testing(f"without {name}", np.isin(codes, group) | ((codes == 0) & (hands == hand)))
        for hand, (name, group) in enumerate(groups.items())
    ]


def _dealt(codes: np.ndarray, hands: int, random: np.random.Generator) -> np.ndarray:
    """Shuffle each class and deal it like cards, so that the hands get as even a share of it as can be."""
    dealt = np.empty(len(codes), np.int64)
    dealt[np.lexsort((random.random(len(codes)), codes))] = np.arange(len(codes)) % hands
    return dealt
