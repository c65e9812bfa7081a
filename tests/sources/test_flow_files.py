import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from redshank.respond.flow_files import SUFFIXES, table_writer
from redshank.schema.errors import FileError
from tests.support.tables import PUBLIC, read, read_text, utc

HEADER = ",".join(PUBLIC)
ROW = "2024-05-01T10:00:00Z,2024-05-01T10:00:02Z,10.0.0.1,40000,2001:db8::2,80,6,5,,400,,SF"
TIMES = utc("2024-05-01 10:00:00"), utc("2024-05-01 10:00:02")
FLOW = (*TIMES, "10.0.0.1", 40000, "2001:db8::2", 80, 6, 5, None, 400, None, "SF")


def write(rows, path):
    with table_writer(path, rows.schema) as append:
        append(rows)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("table", ["flows", "dns"])
def test_every_column_comes_back(data, tmp_path, table, suffix):
    rows = read(data / "formats/app/wikipedia.pcap", table=table).rows
    again, account, notes = read(write(rows, tmp_path / f"out{suffix}"), table=table)
    assert_frame_equal(again, rows, check_exact=True)
    assert (account.read, account.used, notes) == (len(rows), len(rows), [])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_names_that_look_like_formulas_come_back(tmp_path, suffix):
    names = ["=cmd", "'=cmd", "-", 'a,"b"', "@x|y", "NA"]
    rows = read_text(tmp_path, "\n".join([HEADER, *[ROW] * len(names)])).rows.with_columns(server_name=pl.Series(names))
    assert read(write(rows, tmp_path / f"out{suffix}")).rows["server_name"].to_list() == names


@pytest.mark.parametrize("method", ["write_parquet", "write_csv", "write_ndjson"])
def test_the_public_columns_from_another_tool(tmp_path, method):
    rows = pl.DataFrame([FLOW], schema=PUBLIC, orient="row").with_columns(
        pl.col("start").dt.replace_time_zone(None).dt.cast_time_unit("ns"),
        pl.col("end").dt.convert_time_zone("Asia/Tokyo"),
        pl.col("src_packets", "dst_bytes").cast(pl.Float64).fill_null(float("nan")),
        pl.col("state").cast(pl.Categorical),
        proto=pl.lit("TCP"),
        label=pl.lit("attack"),
    )
    getattr(rows[PUBLIC[::-1]].with_columns(rows["label"]), method)(tmp_path / "flows")
    (tmp_path / "packed").write_bytes(gzip.compress((tmp_path / "flows").read_bytes()))
    assert read(tmp_path / "flows").rows[PUBLIC].rows() == read(tmp_path / "packed").rows[PUBLIC].rows() == [FLOW]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_newer_version_is_refused(tmp_path, suffix):
    rows = read_text(tmp_path, f"{HEADER}\n{ROW}\n").rows.with_columns(format_version=99)
    with pytest.raises(FileError, match=r"format_version is 99.*upgrade"):
        read(write(rows, tmp_path / f"out{suffix}"))


def test_bad_rows_are_reported(tmp_path):
    faults = [("SF", "??"), ("10.0.0.1", "host"), (",80,", ",80000,"), ("10:00:02", "09:00:02")]
    rows, account, _ = read_text(tmp_path, "\n".join([HEADER, ROW, *(ROW.replace(*fault) for fault in faults)]))
    assert (len(rows), sorted(account.first_lines.values())) == (1, [[3], [4], [5], [6]])


def test_other_parquet_files_are_refused(tmp_path):
    pl.DataFrame({"score": [1.0]}).write_parquet(tmp_path / "scores")
    (tmp_path / "cut").write_bytes((tmp_path / "scores").read_bytes()[:-9])
    for name, cause in {"scores": "not a flow file", "cut": "cannot be read"}.items():
        with pytest.raises(FileError, match=cause):
            read(tmp_path / name)
