import polars as pl
import pytest

from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.sources.text.cells import parse_cells
from redshank.sources.text.numbers import Numbers, decimal_mark


@pytest.mark.parametrize(
    ("cells", "mark"),
    [(["1.234", "0,5"], ","), (["10.0.0.1", "1,234", "0.000"], "."), (["1.234,5"], ","), (["1.234", "7", ""], None)],
)
def test_the_decimal_mark_comes_from_cells_that_leave_no_doubt(cells, mark):
    assert decimal_mark(cells) == mark


@pytest.mark.parametrize(
    ("mark", "cells"),
    [
        (".", ["1,234.5", "1.234", "1e3"]),
        (",", ["1.234,5", "1,234", "1.000"]),
        (None, ["1\u00a0234,5", "1,2340", "1E+3"]),
    ],
)
def test_real_numbers(mark, cells):
    assert Numbers(mark).real(pl.Series(cells)).to_list() == [1234.5, 1.234, 1000]


def test_counts_are_whole_and_not_negative():
    cells = pl.Series(["12.0", "1.234", "1,234,567", "1.5", "-1", "1,2,3", "NaN", "9007199254740993", None])
    assert Numbers(None).count(cells).to_list() == [12, 1234, 1234567, None, None, None, None, 2**53 + 1, None]


def test_an_ambiguous_number_names_its_line_and_value():
    rows = pl.DataFrame({"line": [2, 7], "size": ["3", "1.234"]})
    with pytest.raises(FileError, match=r"f: line 7: '1\.234' may hold a decimal mark"):
        parse_cells(rows, {"size": Numbers(None).real}, Account("f"))


def test_an_unreadable_cell_costs_its_row_and_an_empty_one_does_not():
    rows, account = pl.DataFrame({"line": [2, 3, 4, 5], "size": ["inf", None, "#REF!", "2"]}), Account("f")
    assert parse_cells(rows, {"size": Numbers().amount}, account).rows() == [(3, None), (5, 2)]
    assert account.first_lines == {"unreadable size": [2, 4]}
