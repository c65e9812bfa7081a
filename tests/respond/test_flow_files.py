import re
from pathlib import Path

import polars as pl
import pytest

import redshank
from redshank.pipeline.export import write_tables
from redshank.pipeline.run import Run
from redshank.schema.errors import FileError, UsageError
from redshank.schema.settings import Settings
from tests.support.conversations import Conversation
from tests.support.headers import UDP
from tests.support.messages import dns_query

READERS = {"parquet": pl.read_parquet, "csv": pl.read_csv, "jsonl": pl.read_ndjson}


def lookups(*names):
    return [
        Conversation(client_port=40000 + number, server_port=53, proto=UDP).up(number, payload=dns_query(name))
        for number, name in enumerate(names)
    ]


def write(path, **outputs):
    write_tables(Run([path], Settings()), outputs, community_id=True)


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("count", [0, 1, 2])
def test_files_of_few_flows(capture, tmp_path, suffix, count):
    path, output = capture(lookups(*["a.example"] * count)), tmp_path / f"flows.{suffix}"
    write(path, flows=output)
    wanted = redshank.read_flows(path, community_id=True)
    found = READERS[suffix](output, schema=wanted.schema)
    assert len(wanted) == count
    assert found.equals(wanted)


def test_the_command_writes_flows_and_queries(cli, capture, tmp_path):
    flows, queries = tmp_path / "flows.jsonl", tmp_path / "dns.csv"
    result = cli("flows", capture(lookups("a.example")), "-o", flows, "--dns", queries, "--community-id")
    assert (result.returncode, result.stdout) == (0, "")
    assert pl.read_ndjson(flows).select("start", "src_ip", "format_version").rows() == [
        ("2023-11-14T22:13:20.000000Z", "10.0.0.1", 1)
    ]
    assert (
        pl.read_csv(queries).select("query", "community_id").rows()
        == pl.read_ndjson(flows).select("dns_query", "community_id").rows()
    )


def test_names_stay_text_in_a_spreadsheet(capture, tmp_path):
    path = capture(lookups("=cmd|x", "+1", "-1", "@a", "'a", 'a,"b"\n\x1b', "a=b"))
    write(path, flows=tmp_path / "flows.csv", dns=tmp_path / "dns.csv")
    wanted = ["'=cmd|x", "'+1", "'-1", "'@a", "''a", r'a,"b"\x0a\x1b', "a=b"]
    assert pl.read_csv(tmp_path / "dns.csv")["query"].to_list() == wanted
    assert pl.read_csv(tmp_path / "flows.csv")["dns_query"].to_list() == wanted


@pytest.mark.parametrize("suffix", READERS)
def test_a_failed_run_leaves_the_old_output_whole(capture, tmp_path, suffix):
    path, output = capture(lookups("a.example"), link=999), capture(b"old", f"flows.{suffix}")
    with pytest.raises(FileError):
        write(path, flows=output)
    assert output.read_bytes() == b"old"
    assert set(tmp_path.iterdir()) == {path, output}


def test_a_private_output_stays_private(capture):
    output = capture(b"old", "flows.csv")
    output.chmod(0o600)
    write(capture(lookups("a.example")), flows=output)
    assert (len(pl.read_csv(output)), output.stat().st_mode & 0o777) == (1, 0o600)


@pytest.mark.parametrize(("name", "error"), [("flows.xlsx", UsageError), ("missing/flows.csv", FileError)])
def test_a_bad_output_is_named(capture, tmp_path, name, error):
    with pytest.raises(error, match=name):
        write(capture(lookups("a.example")), flows=tmp_path / name)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("suffix", READERS)
def test_a_full_disk_is_an_error(capture, tmp_path, suffix):
    output = tmp_path / f"flows.{suffix}"
    output.symlink_to("/dev/full")
    with pytest.raises(FileError, match=output.name):
        write(capture(lookups("a.example")), flows=output)


def test_every_column_is_documented(capture):
    path, text = capture([]), (Path(__file__).parents[2] / "docs/inputs.md").read_text()
    columns = {*redshank.read_flows(path, community_id=True).columns, *redshank.read_dns(path).columns}
    assert {re.sub("^(src|dst)_", "*_", name) for name in columns} <= set(re.findall(r"`(\S+?)`", text))
