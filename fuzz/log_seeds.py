"""A few sound lines in each format of text, and the same as Parquet or in a zip where those are read."""

import io
import json
import zipfile
from collections.abc import Iterator
from itertools import islice

import polars as pl

import redshank
from fuzz.reading import as_files
from fuzz.samples import reference_files
from redshank.lab.simulator.audit import server_log
from tests.support.captures import START, pcap
from tests.support.conversations import Conversation
from tests.support.headers import UDP
from tests.support.messages import dns_query, dns_reply
from tests.support.published import kdd_lines, zeek_lines

_TIME = "2024-05-01T12:00:00.000001+0200"
_ENDS = {"ts": START, "uid": "C1", "id.orig_h": "10.0.0.1", "id.orig_p": 9, "id.resp_h": "::2", "id.resp_p": 443}
_ZEEK = [
    {"server_name": "a.example", "established": True},
    {"trans_depth": 1, "host": "a:80", "method": "GET", "uri": "/", "username": "a", "status_code": 401},
    {"auth_success": False, "auth_attempts": 3},
    {"proto": "udp", "trans_id": 7, "query": "a.example", "qtype": 1, "rcode": 0, "answers": ["192.0.2.1"]},
    {"proto": "tcp", "service": "ssl", "duration": 1.5, "conn_state": "SF", "history": "ShADadFf", "orig_pkts": 5},
]
_EVE = {
    "tls": {"sni": "a.example"},
    "http": {"hostname": "a:80", "url": "/", "status": 200, "length": 5},
    "dns": {"type": "answer", "id": 1, "queries": [{"rrname": "a"}], "answers": [{"rrtype": "A", "rdata": "1.1.1.1"}]},
    "alert": {"signature": "a", "signature_id": 1, "severity": 2, "metadata": {"mitre_technique_id": ["T1046"]}},
    "netflow": {"pkts": 1, "bytes": 74, "start": _TIME, "end": _TIME},
    "flow": {"pkts_toserver": 1, "pkts_toclient": 1, "bytes_toserver": 74, "start": _TIME, "end": _TIME},
}
_EVENT = {"timestamp": _TIME, "flow_id": 1, "proto": "TCP", "vlan": [1], "tcp": {"tcp_flags_ts": "02"}}
_EVENT |= {"src_ip": "10.0.0.1", "src_port": 9, "dest_ip": "10.0.0.2", "dest_port": 53}
_TEXTS = """\
StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,Label
2020/06/01 12:00:00.500000,1.25,tcp,10.0.0.1,40000,  ->,10.0.0.2,http,S_RA,2,128,74,normal
2020/06/01 12:00:01.500000,0,icmp,10.0.0.1,0x0008,  ->,10.0.0.2,0x0001,ECO,2,128,74,botnet

Src IP;Src Port;Dst IP;Dst Port;Protocol;Timestamp;Flow Duration;Tot Fwd Pkts;TotLen Fwd Pkts;Fwd Header Len;Label
10.0.0.1;40000;10.0.0.2;80;6;14/02/2018 08:31:01;1000;3;100,0;60;Benign
"10.0.0.1";40001;10.0.0.2;53;17;3/7/2018 1:05;-1;1;1.000;8;DoS

2 111122223333 eni-0a1b2c3d4e5f60718 10.0.0.2 10.0.0.1 22 40000 6 8 3000 1700000000 1700000060 ACCEPT OK
2 111122223333 eni-0a1b2c3d4e5f60718 - - - - - - - 1700000000 1700000060 - SKIPDATA

start end srcaddr dstaddr srcport dstport protocol packets bytes tcp-flags action log-status
1700000000 1700000060 10.0.0.1 10.0.0.2 40000 22 6 9 2000 2 REJECT OK
1700000000 1700000060 10.0.0.2 10.0.0.1 22 40000 6 9 2000 18 ACCEPT OK

ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt
2024-05-01 10:00:00,2024-05-01 10:00:01,0.9,10.0.0.1,10.0.0.2,40000,80,TCP,...AP.SF,5,400,0,0
2024-05-01 10:00:00,2024-05-01 10:00:01,0.9,10.0.0.1,10.0.0.2,0,3.1,ICMP,0xc2,5,400,1,40
Summary

[{"first": "2024-05-01T10:00:00.100", "last": "2024-05-01T10:00:01.000", "in_packets": 5, "in_bytes": 400,
"proto": 6, "tcp_flags": "...AP.SF", "src_port": 9, "dst_port": 80, "src4_addr": "10.0.0.1", "dst4_addr": "10.0.0.2"}]

10 1700000000.000001 execve("/bin/sh", ["sh"], 0x7f /* 1 var */) = 0
10 1700000000.000002 vfork( <unfinished ...>
11 1700000000.000004 execve("/bin/ls", ["ls"], 0x7f /* 1 var */) = -1 ENOENT (No such file or directory)
10 1700000000.000005 <... vfork resumed>) = 11
11 1700000000.000008 +++ exited with 0 +++
10 1700000000.000010 exit_group(0) = ?

10 4
10 5
11 4

@relation a
@attribute 'bytes' real
@attribute service {a,b}
@attribute class {normal,anomaly}
@data
1,'a',normal
?,b,anomaly

time,src ip,bytes,rate,service,label
1700000000,10.0.0.1,12,0.5,http,normal
1700000001,10.0.0.2,0x10,inf,dns,scan

6 6 63 42 120
"""


def log_seeds() -> Iterator[bytes]:
    zeek = [_ENDS | fields for fields in _ZEEK]
    events = [_EVENT | {"event_type": kind, kind: body} for kind, body in _EVE.items()]
    texts = [[text] for text in _TEXTS.split("\n\n")]
    texts += [map(json.dumps, rows) for rows in (zeek, events, events[:-1])]
    texts += [zeek_lines([("Benign", "-"), ("Malicious", "Scan")]), kdd_lines(24)]
    texts.append(event.rstrip() for event in islice(server_log("web1", 60, 1), 6))
    yield from ("".join(f"{line}\n" for line in lines).encode() for lines in texts)
    yield from _flow_files()
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("normal/a.txt"), "6 6 63 42", zipfile.ZIP_DEFLATED)
    yield stream.getvalue()
    for content in reference_files("zeek/*", "eve/*", "nfdump/*.csv"):
        yield b"".join(content.splitlines(keepends=True)[:12])[:8192]


def _flow_files() -> Iterator[bytes]:
    lookup = Conversation(server_port=53, proto=UDP).exchange(1, dns_query("a"), dns_reply("a", answer="192.0.2.1"))
    with as_files(pcap([*Conversation().exchange(), *lookup])) as [path]:
        tables = [redshank.read_flows(path), redshank.read_dns(path)]
    tables.append(pl.DataFrame({"bytes": [1, 2], "service": ["a", "b"], "time": [5, 6], "label": ["normal", "dos"]}))
    for rows in tables:
        rows.write_parquet(stream := io.BytesIO(), compression="uncompressed", statistics=False)
        yield from (stream.getvalue(), rows.write_csv().encode())
    yield from (rows.write_ndjson().encode() for rows in tables[:2])
