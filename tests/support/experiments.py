"""A small labelled table whose right answers are plain."""

import numpy as np
import polars as pl

from redshank.schema.dataset import Dataset

CLASSES = ("normal", "smurf", "satan", "rootkit")


def three_attacks(seed=0, sizes=(700, 150, 100, 50)):
    """Each attack stands far out in a column of its own."""
    random = np.random.default_rng(seed)
    codes = random.permutation(np.repeat(range(4), sizes))
    columns = {name: 5 + random.random(len(codes)) + 20 * (codes == code) for code, name in enumerate("abc", 1)}
    return Dataset("made up", "csv", pl.DataFrame(columns), pl.Series("label", CLASSES).gather(codes), "normal")
