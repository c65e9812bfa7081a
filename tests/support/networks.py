"""Rows with a known structure, and the PyTorch networks that detectors fit to them."""

import numpy as np

from redshank.learn.contract import Training
from redshank.learn.neural.loop import seeded
from redshank.learn.registry import make_detector


def factors(count, seed=0, copies=4):
    """Three independent values, each in `copies` neighbouring columns, with a little noise."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 3)).repeat(copies, axis=1)
    return (rows + 0.1 * random.normal(size=rows.shape)).astype(np.float32)


def training_of(rows, codes=None):
    codes = np.zeros(len(rows), np.int64) if codes is None else codes.astype(np.int64)
    return Training(rows, codes, int(codes.max()) + 1, np.random.default_rng(0), [])


def network_of(name, rows, codes=None, **settings):
    training = training_of(rows, codes)
    with seeded(training):
        return make_detector(name, **settings).fit_network(training).requires_grad_(False)
