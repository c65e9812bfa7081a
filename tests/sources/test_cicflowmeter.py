import csv
import gzip
from datetime import UTC, datetime, timedelta

import pytest

from redshank.schema.errors import FileError
from tests.support.tables import PUBLIC, read, read_text, utc

HEADERS = [
    "Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration, Total Fwd Packets,"
    " Total Backward Packets,Total Length of Fwd Packets, Total Length of Bwd Packets, Fwd Header Length,"
    " Bwd Header Length, Label",
    "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,Tot Bwd Pkts,TotLen Fwd Pkts,"
    "TotLen Bwd Pkts,Fwd Header Len,Bwd Header Len,Label",
    "src_ip,src_port,dst_ip,dst_port,protocol,timestamp,flow_duration,total_fwd_packet,total_bwd_packets,"
    "total_length_of_fwd_packet,total_length_of_bwd_packet,fwd_header_length,bwd_header_length,label",
]


@pytest.mark.parametrize("header", HEADERS)
def test_every_spelling_of_the_header(tmp_path, header):
    row = "10.0.0.1,40000,10.0.0.2,80,6,03/07/2017 01:02:03 PM,1500000,3,2,100.0,0,96,-83885,BENIGN"
    rows = read_text(tmp_path, f"{header}\n{row}\n").rows
    times = utc("2017-07-03 13:02:03"), utc("2017-07-03 13:02:04.5")
    assert rows[PUBLIC].rows() == [(*times, "10.0.0.1", 40000, "10.0.0.2", 80, 6, 3, 2, 256, None, None)]
    assert rows["src_payload_bytes", "dst_payload_bytes"].rows() == [(100, 0)]


def test_a_table_without_addresses_says_so(tmp_path):
    with pytest.raises(FileError, match="has no addresses"):
        read_text(tmp_path, "Dst Port,Protocol,Flow Duration,Tot Fwd Pkts,Label\n80,6,1,1,Benign\n")


def test_a_real_file_matches_a_plain_reading(data):
    path = data / "tables/dapt2020/enp0s3-monday-pvt.pcap_Flow.csv.gz"
    with gzip.open(path, "rt") as file:
        wanted = [record for record in csv.DictReader(file) if record["Protocol"] != "0"]
    rows, account, _ = read(path)
    assert (account.read, account.used) == (3404, len(wanted))
    for flow, record in zip(rows.iter_rows(named=True), wanted, strict=True):
        start = datetime.strptime(record["Timestamp"], "%d/%m/%Y %I:%M:%S %p").replace(tzinfo=UTC)
        assert (flow["start"], flow["end"]) == (start, start + timedelta(microseconds=int(record["Flow Duration"])))
        assert (flow["src_ip"], flow["dst_port"]) == (record["Src IP"], int(record["Dst Port"]))
        assert flow["dst_packets"] == int(record["Total Bwd packets"])
        assert flow["src_payload_bytes"] == float(record["Total Length of Fwd Packet"])
