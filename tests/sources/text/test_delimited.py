from threading import Event

import polars as pl
import pytest

from redshank.schema.errors import FileError
from redshank.schema.ledger import NOT_NEEDED
from redshank.sources.inputs import Input
from redshank.sources.text import lines
from redshank.sources.text.delimited import find_header, read_rows

COLUMNS = {"name": ["hostname"], "size": ["bytes", "size"]}


def table(folder, text):
    (folder / "table").write_bytes(text.encode())
    source = Input(folder / "table", Event())
    layout = find_header(source.head, lambda keys: "hostname" in keys)
    return pl.concat(read_rows(source, layout, COLUMNS)), source.account


@pytest.mark.parametrize(
    "text",
    [
        "host_name,size,note\na,1,x\nb,,y",
        "\ufeffHost Name;SIZE;note\r\na;1;x\r\nb;;y\r\n",
        "note\tsize\thostName\nx\t1\ta\ny\t\tb\n",
        '"host_name", "size", "note"\n"a", "1", "x,""y"",z"\n" b ", "", "y"\n',
        "Hosts, by size\n,,,,\n,host_name ,size,note,\n, a , 1 ,x,\n,,,,\n  \n,b,,y,\n,,,,\n",
        'sep=|\nhost_name|size|note\na|1|5" disk\nb||"open\n',
    ],
)
def test_every_saving_of_a_table_gives_the_same_cells(tmp_path, text):
    rows, account = table(tmp_path, text)
    assert rows.select("name", "size").rows() == [("a", "1"), ("b", None)]
    assert (account.read, account.used) == (2, 2)


@pytest.mark.parametrize("block_size", [24, 1 << 20])
def test_bad_lines_are_counted_with_their_numbers(tmp_path, monkeypatch, block_size):
    monkeypatch.setattr(lines, "BLOCK_SIZE", block_size)
    rows, account = table(tmp_path, 'host_name,size\na,1\n\nb\nc,1,2\nhost_name,size\n"d,4\ne,5\n')
    assert rows.filter(pl.col("name") != "d").rows() == [(2, "a", "1"), (8, "e", "5")]
    assert account.first_lines == {"not 2 fields": [4, 5], NOT_NEEDED + "a repeated header": [6]}
    assert (account.read, account.used) == (6, len(rows))


def test_bare_carriage_returns_are_named(tmp_path):
    with pytest.raises(FileError, match="carriage return"):
        table(tmp_path, "host_name,size\ra,1\r")


def test_json_is_no_table():
    assert find_header(b'{"a": ["x","host_name","y"]}\n', lambda keys: "hostname" in keys) is None
