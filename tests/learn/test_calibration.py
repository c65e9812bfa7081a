import numpy as np
import pytest

from redshank.learn.calibration import conformal_threshold


@pytest.mark.parametrize("rate", [0.01, 0.033, 0.5])
@pytest.mark.parametrize("levels", [2, 30, 10**9])
def test_a_row_left_out_passes_the_threshold_of_the_others_within_the_rate(rate, levels):
    scores = np.random.default_rng(0).integers(levels, size=301)
    passed = np.mean([score > conformal_threshold(np.delete(scores, row), rate) for row, score in enumerate(scores)])
    assert passed <= rate
    assert levels < len(scores) or passed > rate - 1 / len(scores)
