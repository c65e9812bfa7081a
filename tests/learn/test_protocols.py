import numpy as np
import pytest

from redshank.learn import protocols
from redshank.schema.errors import RedshankError

CODES = np.repeat([0, 1, 2], [600, 300, 100])
TIMES = np.random.default_rng(0).integers(50, size=len(CODES))
GROUPS = {"flood": [1], "scan": [2]}
EVERY = {
    "hold-out": lambda random: protocols.hold_out(CODES, random),
    "k-fold": lambda random: protocols.k_fold(CODES, 4, random),
    "time-ordered": lambda _: protocols.time_ordered(TIMES, 3),
    "unseen": lambda random: protocols.unseen(CODES, GROUPS, random),
}


def splits_of(protocol):
    return EVERY[protocol](np.random.default_rng(0))


@pytest.mark.parametrize("protocol", EVERY)
def test_no_row_is_tested_twice_or_by_a_fit_that_saw_it(protocol):
    splits = splits_of(protocol)
    tested = np.concatenate([split.test for split in splits])
    assert len(set(tested)) == len(tested) > 0
    assert not any(set(split.train) & set(split.test) for split in splits)


def test_each_class_keeps_its_share():
    assert [np.bincount(CODES[split.test]).tolist() for split in splits_of("hold-out")] == [[180, 90, 30]]
    assert [np.bincount(CODES[split.test]).tolist() for split in splits_of("k-fold")] == [[150, 75, 25]] * 4


def test_training_comes_strictly_before_the_test():
    splits = splits_of("time-ordered")
    assert [TIMES[split.train].max() < TIMES[split.test].min() for split in splits] == [True] * 3


def test_an_unseen_attack_is_tested_whole_and_never_trained_on():
    for code, split in enumerate(splits_of("unseen"), 1):
        assert set(CODES[split.train]) == {0, 3 - code}
        assert (CODES[split.test] == code).sum() == (code == CODES).sum()


def test_what_cannot_be_split_is_refused():
    random = np.random.default_rng(0)
    with pytest.raises(RedshankError, match="too few for 5 folds"):
        protocols.k_fold(CODES[:3], 5, random)
    with pytest.raises(RedshankError, match="too few different times"):
        protocols.time_ordered(np.zeros(9), None)
    with pytest.raises(RedshankError, match="two or more attack types"):
        protocols.unseen(CODES, {"flood": [1]}, random)
