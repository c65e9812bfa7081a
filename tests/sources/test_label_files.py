from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from redshank.schema.addresses import address_number
from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS, TIME
from redshank.sources.labels import read_labels
from redshank.sources.reading import Reading

A, B, C = "10.0.0.1", "10.0.0.2", "2001:db8::3"
NOON = datetime(2018, 7, 2, 12, tzinfo=UTC)
MAWILAB = "anomalyID, srcIP, srcPort, dstIP, dstPort, taxonomy, heuristic, distance, nbDetectors, label\n"


def flow(src=A, dst=B, src_port=5000, dst_port=80, at=0):
    start = NOON + timedelta(seconds=at)
    return start, start + timedelta(seconds=1), address_number(src), src_port, address_number(dst), dst_port, 6


def mawilab(*rows):
    return MAWILAB + "".join(f"0,{fields},0.2,6,{verdict}\n" for fields, verdict in rows)


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def read(tmp_path, ledger):
    def read(files):
        files = files if isinstance(files, dict) else {"labels.csv": files}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return read_labels([tmp_path / name for name in files], Reading(Settings(), ledger))

    return read


@pytest.fixture
def classes(read, ledger):
    def classes(files, *flows, one_way=True):
        table = pl.DataFrame(flows, {"start": TIME, "end": TIME, **ENDPOINTS}, orient="row")
        return read(files).of(table, one_way, ledger).to_list()

    return classes


def test_the_longest_prefix_gives_the_class(read):
    expected = {
        "alphfl": "Alpha flow",
        "alphflHTTP": "HTTP",
        "mptpla": "Multi points",
        "mptplaHTTP": "HTTP",
        "ptpposcaSYN": "Port scan",
        "ptpposcaUDP": "UDP scan",
        "ntscICecrq": "ICMP scan",
        "ntscSYN139445": "TCP scan",
        "DDoSSYN": "DoS",
        "ipv4gretun": "IPv6 tunnelling",
        "icmp_error": "Other",
        "": "Unknown",
        "novel": "Unknown",
    }
    labels = read(mawilab(*((f"{A},,,,{name}", "anomalous") for name in expected)))
    assert labels.rules["label"].to_list() == list(expected.values())
    assert labels.accounts[0].remarks.total() == 1


def test_filters_have_wildcards_and_one_direction(classes):
    text = mawilab((f"{A},,,80,DoS", "suspicious"), (f"{C},,,,DoS", "notice"))
    flows = flow(), flow(dst=C), flow(dst_port=81), flow(B, A, 80, 5000), flow(C)
    assert classes(text, *flows) == ["DoS", "DoS", "normal", "normal", "normal"]
    assert classes(text, *flows, one_way=False) == ["DoS", "DoS", "normal", "DoS", "normal"]


@pytest.mark.parametrize("ending", ["20,0.2,6,anomalous", "0.2,6,anomalous,"])
def test_all_ten_fields_or_a_spreadsheets_padding_read_the_same(classes, ending):
    assert classes(f"{MAWILAB}0,{A},,,80,DoS,{ending}\n", flow()) == ["DoS"]


def test_anomalous_wins_then_the_narrower_row_then_the_earlier(classes, ledger):
    text = mawilab(
        (f"{A},5000,{B},80,posca", "suspicious"),
        (f"{A},,,,mptp", "anomalous"),
        (f",,{B},,DoS", "anomalous"),
        (f"{A},,,22,alphfl", "anomalous"),
        (f"{C},1,,,alphfl", "anomalous"),
    )
    assert classes(text, flow(), flow(dst_port=22), flow(C)) == ["Multi points", "Alpha flow", "DoS"]
    assert ledger.notes == ["1 of the 5 rows of labels matched no flow"]


def test_each_day_has_its_own_file_and_a_day_without_one_has_no_labels(classes, ledger):
    files = {
        "20180702_anomalous_suspicious.csv": mawilab((f"{A},,,,DoS", "anomalous")),
        "20180703_anomalous_suspicious.csv": mawilab((f"{C},,,,posca", "anomalous")),
    }
    flows = [flow(src, at=day * 86_400) for day in range(3) for src in (A, C)]
    assert classes(files, *flows) == ["DoS", "normal", "normal", "Port scan", None, None]
    assert ledger.losses == {"flows left out, as no MAWILab file is named for 2018-07-04": 2}


def test_one_file_labels_one_day_whatever_its_name(classes):
    assert classes({"20200101.csv": mawilab((f"{A},,,,DoS", "anomalous"))}, flow()) == ["DoS"]


def test_a_list_of_attacks_has_times_networks_and_both_directions(classes):
    text = (
        "Exercise 4\n\nAttacker IP;Victim;Port;Start time;End time;Attack type\n"
        f"{A};10.0.0.0/24;*;2018-07-02 12:00:10;2018-07-02T14:00:20+02:00;scan\n"
        f"{A};{B};443;2018-07-02 12:00:00;2018-07-02 13:00:00;Benign\n"
        "any;2001:db8::/64;;;;\n"
    )
    assert classes(text, *(flow(at=at) for at in (8, 9.5, 20.5, 21))) == ["normal", "scan", "scan", "normal"]
    others = flow(B, A, at=15), flow(dst="10.0.1.2", at=15), flow(dst_port=443, at=15), flow(dst=C)
    assert classes(text, *others) == ["scan", "normal", "normal", "attack"]


@pytest.mark.parametrize(
    ("start", "end", "first", "last"),
    [
        ("2018-07-02 12:00", "2018-07-02 12:00", 0, 59),
        ("2 Jul 2018 12:00 PM", "2018-07-02T14:01+02:00", 0, 119),
        ("2018-07-02", "2018/07/02", -43_200, 43_199),
    ],
)
def test_a_row_covers_the_whole_minutes_or_days_that_it_names(classes, start, end, first, last):
    flows = (flow(at=at) for at in (first - 2, first, last, last + 1))
    assert classes(f"attacker,start,end\n{A},{start},{end}\n", *flows) == ["normal", "attack", "attack", "normal"]


def test_a_spreadsheets_unicode_text_is_refused_by_name(tmp_path, ledger):
    (tmp_path / "labels.txt").write_text(f"attacker\tvictim\r\n{A}\t{B}\r\n", "utf-16")
    with pytest.raises(FileError, match="save it as UTF-8"):
        read_labels([tmp_path / "labels.txt"], Reading(Settings(), ledger))


def test_bad_rows_are_skipped_by_line_and_never_become_wildcards(read):
    rows = [f"{A},80,,", "10.0.0.300,80,,", f"{A},70000,,", f"{A},,soon,", "*,,,", f"{A},,1700000009,1700000000"]
    labels = read("\n".join(["attacker,port,start,end", *rows]))
    assert len(labels.rules) == 1
    assert sorted(line for lines in labels.accounts[0].first_lines.values() for line in lines) == [3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("a,b\n1,2\n", "not a label file"),
        ("attacker,victim\n", "it has no rows"),
        ("attacker,victim\nbob,alice\n", "none of its 1 rows could be read"),
        (f"attacker,victim,time\n{A},{B},1700000000\n", "name the times start and end"),
    ],
)
def test_a_file_of_no_use_is_refused(read, text, cause):
    with pytest.raises(FileError, match=cause):
        read(text)


def test_published_files_are_read_in_full(data, ledger):
    labels = read_labels([data / "tables/mawilab"], Reading(Settings(), ledger))
    assert [(each.used, each.remarks.total()) for each in labels.accounts] == [(245, 0), (216, 0)]
    assert labels.rules["is_doubtful"].sum() == 142 + 134
