from threading import Event

import polars as pl
import pytest

from redshank.sources.inputs import Input
from redshank.sources.text import lines
from redshank.sources.text.json_lines import read_json_lines


def blocks_of(content, chunk):
    source = Input("-", Event())
    source.chunks = lambda: (content[at : at + chunk] for at in range(0, len(content), chunk))
    return list(lines.line_blocks(source)), source.account


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_blocks_do_not_depend_on_how_the_bytes_came(monkeypatch, chunk):
    monkeypatch.setattr(lines, "BLOCK_SIZE", 16)
    blocks, account = blocks_of(b"\xef\xbb\xbfone\r\ntwo\n" + b"x" * 50 + b"\nfour\n\nsix", chunk)
    assert [(block.data, block.first_line) for block in blocks] == [(b"one\ntwo\n", 1), (b"four\n\nsix\n", 4)]
    assert (account.read, account.first_lines) == (1, {"the line is too long": [3]})


def test_bad_json_is_counted_by_line():
    (block,), account = blocks_of(b'{"a":1}\n\n{"a":\n[2]\n{"a":5,"b":"\xff"}\n{"a":6}{"a":7}\n', 1000)
    assert read_json_lines(block, {"a": pl.Int64()}, account).rows() == [(1, 1), (5, 5)]
    assert (account.read, account.first_lines) == (3, {"not a JSON object": [3, 4, 6]})


def test_numbers_may_be_written_as_text_or_with_a_point():
    (block,), account = blocks_of(b'{"a":"80","b":{"c":6.0}}\n{"a":"-","b":{"c":"7"}}\n', 1000)
    rows = read_json_lines(block, {"a": pl.Int64(), "b": pl.Struct({"c": pl.Int64()})}, account)
    assert rows.rows() == [(80, {"c": 6}, 1), (None, {"c": 7}, 2)]
