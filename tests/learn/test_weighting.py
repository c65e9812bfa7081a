import numpy as np
import pytest

from redshank.learn.weighting import row_weights
from redshank.schema.errors import DataError

CODES = np.repeat(range(4), [90_000, 9000, 200, 2])


def test_attacks_weigh_the_same_in_all_unless_they_are_tiny():
    benign, common, rare, tiny = np.bincount(CODES, row_weights(CODES))
    assert common == pytest.approx(rare) == pytest.approx(50 * tiny)
    assert common < benign < 10 * common


def test_weights_can_be_given_by_label_or_turned_off():
    assert row_weights(np.array([0, 1]), {"dos": 3.0}, ["normal", "dos"]).tolist() == [0.5, 1.5]
    assert (row_weights(CODES, "none") == 1).all()
    with pytest.raises(DataError, match="names 'scan'"):
        row_weights(np.array([0, 1]), {"scan": 3.0}, ["normal", "dos"])
