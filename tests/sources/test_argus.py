import csv
import gzip

import pytest

from redshank.schema.errors import FileError
from redshank.schema.ledger import NOT_NEEDED
from tests.support.tables import PUBLIC, read, read_text, utc

HEADER = "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,Label\n"


def row(proto="tcp", ports=("40000", "80"), state="S_RA", counts="2,128,74"):
    return f"2020/06/01 12:00:00.500000,1.25,{proto},10.0.0.1,{ports[0]},  ->,10.0.0.2,{ports[1]},{state},{counts},x\n"


def test_a_side_without_bytes_has_no_packets(tmp_path):
    rows, _, notes = read_text(tmp_path, HEADER + row(state="S_", counts="3,222,222"), time_zone="Europe/Prague")
    times = utc("2020-06-01 10:00:00.5"), utc("2020-06-01 10:00:01.75")
    assert rows[PUBLIC].rows() == [(*times, "10.0.0.1", 40000, "10.0.0.2", 80, 6, 3, 0, 180, 0, "S0")]
    assert len(notes) == 1
    assert "Europe/Prague" in notes[0]


def test_packets_that_cannot_be_shared_out_are_null(tmp_path):
    (flow,) = read_text(tmp_path, HEADER + row()).rows.to_dicts()
    assert (flow["src_packets"], flow["dst_packets"], flow["src_bytes"] + flow["dst_bytes"]) == (None, None, 100)
    assert (flow["src_flags"], flow["dst_flags"]) == (0x02, 0x14)


def test_states(tmp_path):
    states = {"S_RA": "REJ", "FSPA_FSPA": "SF", "SR_SA": "RSTO", "PA_PA": "OTH", "REQ": "S0", "RST": None}
    text = HEADER + "".join(row(state=state) for state in states) + row("udp", state="CON")
    assert read_text(tmp_path, text).rows["state"].to_list() == [*states.values(), "SF"]


def test_ports(tmp_path):
    text = row("icmp", ("0x0008", "0x2d34")) + row("icmp", ("0x0d03", "0x0000")) + row("ipv6-icmp", ("135", "0"))
    text += row("esp", ("", "0xdeadbeef")) + row("rtp", ("0x1f90", "53")) + row(ports=("70000", "80"))
    rows, account, _ = read_text(tmp_path, HEADER + text)
    expected = [(1, 8, 0), (1, 3, 13), (58, 135, 136), (50, 0, 0), (17, 8080, 53)]
    assert rows["proto", "src_port", "dst_port"].rows() == expected
    assert list(account.first_lines.values()) == [[7]]


def test_a_spreadsheet_saving_gives_the_same_flows(tmp_path):
    text = HEADER + row(counts="2000,128000,74000")
    saved = text.replace(",", ";").replace("1.25", "1,25").replace("128000", "128.000").replace("\n", "\r\n")
    saved = "\ufeffFlows\r\n" + saved.upper().replace("2020/06/01 12:00:00.5", "1-Jun-2020 12:00:00,5")
    assert read_text(tmp_path, saved).rows.equals(read_text(tmp_path, text).rows)


def test_an_ambiguous_date_names_the_line_the_value_and_the_fix(tmp_path):
    with pytest.raises(FileError, match=r"line 2: '01/06/2020 12:00:00.500000'.*date_order"):
        read_text(tmp_path, HEADER + row().replace("2020/06/01", "01/06/2020"))


@pytest.mark.parametrize(
    ("name", "separator"),
    [
        ("tables/binetflow/slips_test5_labelled_tabs.binetflow.gz", "\t"),
        ("traffic/benign/ctu-normal-7-p2p/CTU-Normal-7-2013-13-07.binetflow.gz", ","),
    ],
)
def test_real_files_match_a_plain_reading(data, name, separator):
    with gzip.open(data / name, "rt") as file:
        records = list(csv.DictReader(file, delimiter=separator))
    wanted = [record for record in records if record["Proto"] not in ("man", "arp", "llc")]
    rows, account, _ = read(data / name)
    assert account.read == len(records)
    assert set(account.skipped) <= {NOT_NEEDED + "not IP"}
    for flow, record in zip(rows.iter_rows(named=True), wanted, strict=True):
        assert (flow["src_ip"], flow["dst_ip"]) == (record["SrcAddr"], record["DstAddr"])
        assert flow["start"] == utc(record["StartTime"].replace("/", "-"))
        assert (flow["end"] - flow["start"]).total_seconds() == pytest.approx(float(record["Dur"]), abs=1e-6)
        ip_bytes = int(record["TotBytes"]) - 14 * int(record["TotPkts"])
        assert flow["src_bytes"] + flow["dst_bytes"] == pytest.approx(ip_bytes, abs=1)
        assert "SrcPkts" not in record or flow["src_packets"] == int(record["SrcPkts"])
        assert flow["proto"] in (1, 58) or flow["dst_port"] == int(record["Dport"])
