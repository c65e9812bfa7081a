import random

import polars as pl
import pytest

from redshank.detect.rhythm import Rhythms, rhythm_evidence
from redshank.schema.settings import WindowSettings
from redshank.schema.tables import TIME


def flows(seconds, ports=None):
    frame = pl.DataFrame(
        {"start": [int(1e6 * (1e9 + each)) for each in seconds], "src_port": ports or range(len(seconds))}
    )
    return frame.with_columns(
        pl.col("start").cast(TIME), channel=pl.lit(7, pl.UInt64), proto=6, size=100, answered=False
    )


def times(draw_gap, count=200):
    return pl.Series([draw_gap() for _ in range(count)]).cum_sum().to_list()


@pytest.mark.parametrize("seed", range(5))
def test_a_jittered_timer_has_rhythm_and_random_arrivals_have_none(seed):
    draw = random.Random(seed)
    timer, chance = times(lambda: draw.uniform(30, 90)), times(lambda: draw.expovariate(1 / 60))
    evidence = [
        Rhythms(WindowSettings()).follow(flows(each))[0].select(rhythm_evidence()).item() for each in (timer, chance)
    ]
    assert evidence[0] > 20 > 0 > evidence[1]


def test_steps_carry_over_from_pane_to_pane():
    every, rhythms = flows(range(0, 6000, 60)), Rhythms(WindowSettings())
    last = [rhythms.follow(pane)[0] for pane in every.iter_slices(1)][-1]
    assert last.equals(Rhythms(WindowSettings()).follow(every)[0])
    assert last["events", "steady", "exact"].row(0) == (100, 98, 98)


def test_the_retries_of_one_syn_are_one_event():
    seconds = [300 * attempt + delay for attempt in range(10) for delay in (0, 1, 3, 7)]
    channels, events = Rhythms(WindowSettings()).follow(flows(seconds, [1000 + each // 300 for each in seconds]))
    assert (channels["events"].item(), events["gap"].drop_nulls().unique().to_list()) == (10, [300])
