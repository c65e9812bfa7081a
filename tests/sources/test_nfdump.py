import json

import polars as pl
import pytest

from redshank.sources.text import json_array
from tests.support.tables import read, read_text, utc

SIDES = ["src_ip", "src_port", "dst_ip", "dst_port", "proto", "src_packets", "dst_packets", "src_bytes", "dst_bytes"]
REQUEST = {"first": "2024-05-01T10:00:00.100", "last": "2024-05-01T10:00:01.000", "in_packets": 5, "in_bytes": 400}
REQUEST |= {"proto": 6, "tcp_flags": "...AP.SF", "src_port": 40000, "dst_port": 80}
REQUEST |= {"src4_addr": "10.0.0.1", "dst4_addr": "10.0.0.2"}
REPLY = REQUEST | {"first": "2024-05-01T10:00:00.200", "in_packets": 4, "src_port": 80, "dst_port": 40000}
REPLY |= {"src4_addr": "10.0.0.2", "dst4_addr": "10.0.0.1"}


@pytest.mark.parametrize("ending", ["-1.7.1.csv", "-1.7.1.quiet.csv", "-1.7.1.json", "-newlayout-handmade.csv"])
def test_every_layout_matches_the_meter(data, ending):
    rows, account, _ = read(data / f"formats/nfdump/wikipedia{ending}")
    assert (account.read, account.used) == (57, 57)
    # The totals in nfdump's own footer.
    assert (rows["src_packets"] + rows["dst_packets"]).sum() == 126
    assert (rows["src_bytes"] + rows["dst_bytes"]).sum() == 22896
    metered = read(data / "formats/app/wikipedia.pcap").rows
    columns = SIDES[:7] if "newlayout" in ending else [*SIDES[:7], "state"]
    assert set(rows[columns].rows()) == set(metered[columns].rows())
    assert rows["start"].min().replace(microsecond=0) == utc("2011-03-18 19:06:07")


def test_icmp_is_packed_into_the_destination_port(data):
    rows, account, _ = read(data / "formats/nfdump/smtp-1.7.1.csv")
    assert (account.read, account.used, (rows["src_bytes"] + rows["dst_bytes"]).sum()) == (19, 19, 37085)
    assert rows.filter(pl.col("proto") == 1)[SIDES].rows() == [("192.168.1.1", 3, "10.10.1.4", 4, 1, 4, 0, 2304, 0)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([REQUEST, REPLY], indent=1),
        json.dumps([REQUEST, REPLY]),
        f"{json.dumps(REPLY)}\n{json.dumps(REQUEST)}",
    ],
)
def test_json_is_joined_however_it_is_laid_out(tmp_path, monkeypatch, text):
    monkeypatch.setattr(json_array, "BLOCK_SIZE", 300)
    rows = read_text(tmp_path, text).rows
    assert rows[[*SIDES, "state"]].rows() == [("10.0.0.1", 40000, "10.0.0.2", 80, 6, 5, 4, 400, 400, "SF")]


def test_a_damaged_object_is_reported_at_its_line(tmp_path):
    rows, account, _ = read_text(tmp_path, json.dumps([REQUEST, REPLY, REQUEST], indent=1)[:-40])
    assert (len(rows), account.read, account.first_lines) == (1, 3, {"not a JSON object": [26]})


def test_directions_in_two_files_are_joined(tmp_path):
    for name, record in {"a": REPLY, "b": REQUEST}.items():
        (tmp_path / name).write_text(json.dumps([record]))
    assert read(tmp_path).rows["src_packets", "dst_packets"].rows() == [(5, 4)]


def test_two_way_records_and_dotted_icmp(tmp_path):
    text = "ts,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt\n"
    text += "2024-05-01 10:00:00,0.5,10.0.0.1,10.0.0.2,40000,80,TCP,...A.RS.,1,60,1,40\n"
    text += "2024-05-01 10:00:01,0.0,10.0.0.1,10.0.0.2,0,3.13,ICMP,........,1,56,0,0\n"
    rows = read_text(tmp_path, text).rows["src_port", "dst_port", "dst_bytes", "src_flags", "state"]
    assert rows.rows() == [(40000, 80, 40, None, None), (3, 13, 0, None, "OTH")]


def test_flags_are_letters_or_hexadecimal(tmp_path):
    row = "2024-05-01 10:00:00,10.0.0.1,10.0.0.2,40000,{},6.0,{}\n"
    text = "ts,sa,da,sp,dp,pr,flg\n" + row.format(1, "....S.") + row.format(2, "0xc2") + row.format(3, "#REF!")
    rows, account, _ = read_text(tmp_path, text)
    assert (sorted(rows["src_flags"]), account.first_lines) == ([0x02, 0xC2], {"unreadable src_flags": [4]})


@pytest.mark.parametrize("text", ["[\nNo matching flows\n]\n", "ts,te,td,sa,da,sp,dp,pr\nNo matching flows\nSummary\n"])
def test_an_empty_result_has_no_records(tmp_path, text):
    rows, account, _ = read_text(tmp_path, text)
    assert (len(rows), account.read) == (0, 0)
