import numpy as np
import polars as pl
import pytest

from redshank.learn.encoding import Category, Encoder, Number
from redshank.schema.errors import DataError

ENCODER = Encoder((Number("bytes", 0.0, 1.0, 9.0),), (Category("service", ("http", "dns"), "http"),))


def encoded(numbers, services="http"):
    return ENCODER(pl.DataFrame({"bytes": numbers, "service": services}))


def test_numbers_become_their_signed_logarithm():
    sizes = np.append(np.geomspace(1e-20, 1e21, 5000), 0)
    values = np.concatenate([sizes, -sizes])
    assert np.allclose(encoded(values)[:, 0], np.sign(values) * np.log1p(np.abs(values)), rtol=1e-6, atol=0)


def test_missing_is_usual_and_infinite_is_beyond_any_count():
    usual, null, nan, count, most, least = encoded([9.0, None, np.nan, 2.0**64, np.inf, -np.inf])[:, 0]
    assert usual == null == nan
    assert count < most == -least < 100


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_unseen_and_missing_categories_share_one_input(kind):
    rows = encoded([0] * 4, pl.Series(["dns", "http", "ftp", None], dtype=kind))
    assert rows[:, 1:].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]]


def test_the_commonest_categories_each_keep_an_input():
    names = [f"a name too long to be stored inline {index:03}" for index in range(100)]
    frame = pl.DataFrame({"name": names + names[:64]})
    assert Encoder.fit(frame, frame)(frame[:100]).argmax(axis=1).tolist() == [*range(64)] + [64] * 36


def test_a_number_column_takes_any_spelling_of_numbers_but_no_words():
    assert np.array_equal(encoded([" 3", "", "1e3"]), encoded([3, None, 1000]))
    with pytest.raises(DataError, match="needs numbers in the column 'bytes', which holds 'many'"):
        encoded(["3", None, "many"])


def test_absent_columns_are_named():
    with pytest.raises(DataError, match=r"trained on other columns; this input lacks bytes and service$"):
        ENCODER(pl.DataFrame({"other": [1]}))
