"""Of many files, only those whose time has come are open."""

import gzip
from datetime import timedelta

import polars as pl
import pytest

from redshank.pipeline.run import start_run
from redshank.schema.addresses import address_text
from tests.support.tables import utc

DAYS = 4
ZEEK = "#separator \\x09\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tconn_state\n"


def rows_of(day, table):
    times = [utc("2024-05-01 10:00:00") + timedelta(days=day, seconds=second) for second in range(5)]
    rows = pl.DataFrame({"start": times, "src_ip": f"10.0.0.{day}", "dst_ip": "10.0.1.1"})
    return rows if table == "flows" else rows.rename({"start": "time"}).with_columns(query=pl.lit("example.org"))


def packed_parquet(rows, path):
    rows.write_parquet(path)
    path.write_bytes(gzip.compress(path.read_bytes()))


def large_parquet(rows, path):
    """Its index lies beyond the head."""
    rows.with_columns(padding=pl.lit("x" * 100_000)).write_parquet(path, compression="uncompressed")


def csv_with_a_useless_head(rows, path):
    header, body = rows.write_csv().split("\n", 1)
    path.write_text(header + "\n" + "never,nobody,nowhere\n" * 5000 + body)


def zeek_with_a_useless_head(rows, path):
    lines = (f"{start.timestamp()}\tC{start:%s}\t{src}\t1\t{dst}\t2\ttcp\tSF\n" for start, src, dst in rows.iter_rows())
    path.write_text(ZEEK + "never\tC\tnobody\t1\tnowhere\t2\ttcp\tSF\n" * 5000 + "".join(lines))


WRITERS = [large_parquet, packed_parquet, pl.DataFrame.write_csv, pl.DataFrame.write_ndjson, csv_with_a_useless_head]
CASES = [(write, table) for write in WRITERS for table in ("flows", "dns")] + [(zeek_with_a_useless_head, "flows")]


@pytest.mark.parametrize(("write", "table"), CASES)
def test_a_file_is_opened_when_its_time_has_come(tmp_path, write, table):
    for day in range(DAYS):
        write(rows_of(day, table), tmp_path / f"{DAYS - day}")  # named against the order of time
    run = start_run([tmp_path])
    seen = [
        (set(map(address_text, batch[table]["src_ip"])), sum(source.account.read > 0 for source in run.inputs))
        for batch in run.batches()
    ]
    assert seen == [({f"10.0.0.{day}"}, day + 1) for day in range(DAYS)]
    assert [source.account.used for source in run.inputs] == [5] * DAYS
