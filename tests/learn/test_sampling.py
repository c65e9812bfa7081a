import numpy as np

from redshank.learn.contract import Training
from redshank.learn.sampling import sampled


def test_a_sample_keeps_rare_classes_and_is_noted():
    codes = np.repeat([0, 1, 3], [80_000, 19_997, 3])
    training = Training(np.zeros((len(codes), 1), np.float32), codes, 4, np.random.default_rng(0), [])
    sizes = np.bincount(sampled(training, 1000).codes)
    assert 990 <= sizes.sum() <= 1000
    assert sizes[0] > 3 * sizes[1] > 0
    assert sizes[3] == 3
    assert "of 100,000 rows" in training.notes[0]
