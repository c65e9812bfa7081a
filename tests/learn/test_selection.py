import numpy as np
import polars as pl
import pytest

from redshank.learn.selection import correlation_filter, rough_set_reduct

RANDOM = np.random.default_rng(0)


def test_of_two_correlated_columns_the_more_telling_stays():
    size = RANDOM.normal(size=2000)
    columns = {"echo": size + RANDOM.normal(0, 0.3, 2000), "size": size, "other": RANDOM.normal(size=2000)}
    frame = pl.DataFrame(columns).with_columns(constant=1.0, service=pl.lit("http"))
    assert correlation_filter(frame, (size > 0).astype(int)) == ["size", "other", "service"]


def test_the_reduct_holds_just_the_columns_that_settle_the_class():
    service, flag = RANDOM.choice(["http", "ssh"], 2000), RANDOM.integers(2, size=2000)
    noise = pl.Series(RANDOM.choice([0, 1, np.nan, np.inf], 2000)).scatter(0, None)
    frame = pl.DataFrame({"noise": noise, "service": service, "rate": RANDOM.random(2000), "flag": flag})
    assert rough_set_reduct(frame, (service == "ssh") * flag) == ["service", "flag"]


def test_the_reduct_needs_labels():
    with pytest.raises(ValueError, match="two or more classes"):
        rough_set_reduct(pl.DataFrame({"size": [1, 2]}), np.zeros(2, int))
