import math

import numpy as np

from redshank.learn.samplers import sampler_for
from redshank.learn.search_space import Range

LISTS = {"a": [1, 2, 3], "b": ["x", (4, 5)]}


def drawn(sampler, count, merit=lambda settings: 0.0):
    tried = []
    while len(tried) < count and (settings := sampler.ask()):
        sampler.tell(settings, merit(settings))
        tried.append(settings)
    return tried


def test_a_grid_is_used_only_where_it_fits_beside_the_defaults():
    inside, outside = {"a": 2, "b": "x"}, {"a": 9, "b": "x"}
    cases = (inside, 6), (inside, 5), (outside, 7), (outside, 6)
    assert [sampler_for(LISTS, *case, seed=0).method for case in cases] == ["grid", "tpe", "grid", "tpe"]
    assert len(drawn(sampler_for(LISTS, inside, 6, seed=0), 99)) == 5


def test_tpe_never_repeats_itself_and_ends_when_nothing_is_left():
    tried = drawn(sampler_for({"a": Range(1, 8, whole=True)}, {"a": 3}, 20, seed=0), 20, lambda _: -math.inf)
    assert sorted(settings["a"] for settings in tried) == [1, 2, 4, 5, 6, 7, 8]


def test_tpe_closes_in_on_the_best_and_follows_its_seed():
    def distances(seed):
        sampler = sampler_for({"rate": Range(1e-6, 1)}, {"rate": 0.5}, 30, seed)
        tried = drawn(sampler, 30, lambda settings: -abs(math.log10(settings["rate"]) + 5))
        return [abs(math.log10(settings["rate"]) + 5) for settings in tried]

    assert np.median(distances(0)[-15:]) < 1  # of random draws, 2
    assert distances(0) == distances(0) != distances(1 << 40 | 1)
