"""Signs that a test is easier than it looks."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from redshank.learn.baselines import column_skills
from redshank.learn.protocols import Split
from redshank.schema.evaluation import SplitSize
from redshank.schema.wording import listed

_GIVEAWAY_RATE = 0.98


def split_sizes(features: pl.DataFrame, splits: Sequence[Split]) -> list[SplitSize]:
    hashes = features.hash_rows()
    return [
        SplitSize(name, len(train), len(test), int(hashes[test].is_in(hashes[train].implode()).sum()))
        for name, train, test in splits
    ]


def shared_row_warnings(sizes: Sequence[SplitSize]) -> list[str]:
    shared, tested = sum(size.shared_rows for size in sizes), sum(size.test_rows for size in sizes)
    warning = (
        f"{shared:,} of {tested:,} test rows ({shared / tested:.1%}) are shared with the training rows, "
        "as exact duplicates: a detector can get those right from memory"
    )
    return [warning] if shared else []


def giveaway_warnings(features: pl.DataFrame, codes: np.ndarray, random: np.random.Generator) -> list[str]:
    skills = sorted(column_skills(features, codes, random), key=lambda skill: -skill.worse_rate)
    if not (telling := [skill for skill in skills if skill.worse_rate >= _GIVEAWAY_RATE]):
        return []
    others = f", and so can {listed([repr(skill.column) for skill in telling[1:]], most=5)}" if telling[1:] else ""
    return [
        f"the column {telling[0].column!r} alone gives the label away ({telling[0].accuracy:.1%} right){others}: "
        "it may be a leak of the label, or of how the data was made"
    ]
