import numpy as np
import polars as pl
import pytest

from redshank.learn.explaining import drivers
from redshank.learn.registry import make_detector

RANDOM = np.random.default_rng(0)
BENIGN = pl.DataFrame({name: RANDOM.uniform(90, 110, 400) for name in ("size", "copy", "noise")}).with_columns(
    state=pl.lit("SF")
)


@pytest.mark.parametrize("detector", ["gamma", "decision-tree"])
@pytest.mark.parametrize(("column", "seen"), [("size", 9000.0), ("state", "REJ")])
def test_the_changed_column_comes_first(detector, column, seen):
    benign = BENIGN if column == "size" else BENIGN.with_columns(pl.exclude("state").round(0) // 100)
    attacks = benign[:100].with_columns(pl.lit(seen).alias(column))
    model = make_detector(detector).fit(pl.concat([benign, attacks]), ["normal"] * 400 + ["bad"] * 100).model_
    first = drivers(model, attacks[:5])[0]
    assert (first.column, first.seen) == (column, seen)
    assert first.usual == ("SF" if column == "state" else pytest.approx(100, abs=2))


def test_columns_that_say_the_same_are_both_named():
    attacks = BENIGN[:100].with_columns(size=9000.0, copy=9000.0)
    model = make_detector("random-forest").fit(pl.concat([BENIGN, attacks]), ["normal"] * 400 + ["bad"] * 100).model_
    assert {each.column for each in drivers(model, attacks[:5])} == {"size", "copy"}


def test_cleaning_changes_no_explanation_of_an_alarm():
    cluster = pl.DataFrame({name: RANDOM.normal(200, 0.1, 30) for name in ("size", "copy", "noise")})
    benign, odd = pl.concat([BENIGN, BENIGN]).drop("state"), BENIGN[:5].with_columns(size=900.0, noise=30.0)
    cleaned, whole = (
        make_detector("kmeans", clean=on).fit(pl.concat([benign, cluster])).model_ for on in (True, False)
    )
    assert any("cleaning" in note for note in cleaned.about["notes"])
    assert drivers(cleaned, odd) == drivers(whole, odd) != []


def test_a_usual_row_has_no_drivers():
    usual = BENIGN.select(pl.exclude("state").median(), pl.first("state"))
    assert drivers(make_detector("gamma").fit(BENIGN).model_, usual) == []
