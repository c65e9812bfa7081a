"""The targets without atheris, so that they keep up with the code."""

from contextlib import suppress
from importlib import import_module
from itertools import islice
from random import Random

import pytest

from fuzz import TARGETS
from redshank import RedshankError

MOST_SEEDS = {"models": 4, "packets": 20}  # later models need training


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_are_accepted_and_can_be_mutated(name, monkeypatch):
    monkeypatch.delenv("REDSHANK_DATA", raising=False)
    target, random = import_module(f"fuzz.targets.{name}"), Random(0)
    seeds = list(islice(target.seeds(), MOST_SEEDS.get(name)))
    assert seeds
    for seed in seeds:
        assert len(seed) <= target.LARGEST
        target.check(seed)
    for seed in seeds[:4] if hasattr(target, "mutate") else ():
        with suppress(RedshankError):
            target.check(target.mutate(seed, random, lambda part: part[::-1]))
