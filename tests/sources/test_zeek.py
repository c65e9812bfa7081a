import gzip
import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from redshank.schema.addresses import address_number
from redshank.schema.errors import FileError
from redshank.schema.protocols import ACK, FIN, RST, SYN
from redshank.sources.text import lines, notes
from tests.support.logs import pick, plain_lines, read_tables

START = 1_700_000_000
ENDS = {
    "ts": START + 0.25,
    "uid": "C1",
    "id.orig_h": "10.0.0.1",
    "id.orig_p": 50000,
    "id.resp_h": "10.0.0.2",
    "id.resp_p": 443,
}
CONN = ENDS | {
    "proto": "tcp", "service": "ssl", "duration": 1.5, "orig_bytes": 100, "resp_bytes": 200, "conn_state": "SF",
    "history": "ShADadFf", "orig_pkts": 5, "orig_ip_bytes": 300, "resp_pkts": 4, "resp_ip_bytes": 360,
}  # fmt: skip
DNS = ENDS | {"id.resp_p": 53, "proto": "udp", "trans_id": 7, "query": "WWW.Example.com", "qtype": 1, "rcode": 0}


def tsv(*rows):
    def text(value):
        if isinstance(value, bool):
            return "FT"[value]
        return "-" if value is None else ",".join(value) if isinstance(value, list) else str(value)

    names = list(dict.fromkeys(name for row in rows for name in row))
    body = ["\t".join(text(row.get(name)) for name in names) for row in rows]
    return "\n".join(["#separator \\x09", "\t".join(["#fields", *names]), *body, "#close\tlater\n"])


def json_log(*rows):
    return "".join(json.dumps({name: value for name, value in row.items() if value is not None}) + "\n" for row in rows)


@pytest.fixture(params=[tsv, json_log])
def spell(request):
    return request.param


@pytest.fixture
def read(tmp_path):
    def write_and_read(**logs):
        for name, text in logs.items():
            (tmp_path / f"{name}.log.gz").write_bytes(gzip.compress(text.encode()))
        return read_tables(tmp_path)

    return write_and_read


def plain_records(path):
    for line in plain_lines(path):
        if line.startswith("{"):
            yield json.loads(line)
        elif line.startswith("#fields"):
            names = line.split("\t")[1:]
        elif line.strip() and not line.lstrip().startswith("#"):
            yield dict(zip(names, line.split("\t"), strict=True))


def plain_flow(record):
    stamp = str(record["ts"])
    start = datetime.fromisoformat(stamp) if "T" in stamp else datetime.fromtimestamp(float(stamp), UTC)
    numbers = (int(record[name]) for name in ("id.orig_p", "id.resp_p", "orig_pkts", "resp_ip_bytes"))
    return (
        start,
        address_number(record["id.orig_h"]),
        address_number(record["id.resp_h"]),
        *numbers,
        record["conn_state"],
    )


def test_reference_logs_match_a_plain_parse(data):
    paths = [*data.glob("formats/zeek/conn*"), *data.glob("traffic/*/*/conn*")]
    assert len(paths) > 20
    for path in (path for path in paths if "summary" not in path.name):
        tables, ledger = read_tables(path)
        flows = pick(
            tables["flows"], "start", "src_ip", "dst_ip", "src_port", "dst_port", "src_packets", "dst_bytes", "state"
        )
        assert Counter(flows) == Counter(map(plain_flow, plain_records(path))), path
        assert ledger.accounts[0].read == len(flows)


def test_reference_names_and_logins_all_find_their_flows(data):
    folder = data / "traffic/labelled/rita-cloud-server-3days"
    conn, ssl, http, ssh, dns = (
        list(plain_records(folder / f"{log}.log.gz")) for log in ("conn", "ssl", "http", "ssh", "dns")
    )
    logged = {record["uid"] for record in conn}
    named = {
        record["uid"] for record in ssl + http if record.get("server_name", record.get("host")) not in ("-", "(empty)")
    }
    named |= {record["uid"] for record in http if record["method"] == "CONNECT"}
    failures = sum(
        int(record["auth_attempts"]) for record in ssh if record["auth_success"] == "F" and record["uid"] in logged
    )
    tables, _ = read_tables(folder)
    assert sum(flow["server_name"] is not None for flow in tables["flows"]) == len(named & logged)
    assert sum(flow["login_failures"] or 0 for flow in tables["flows"] if flow["dst_port"] == 22) == failures
    queries = Counter(record["query"].lower() for record in dns if record["id.resp_p"] != "137")
    assert Counter(query["query"] or "(empty)" for query in tables["dns"]) == queries


def test_a_stream_of_many_logs(data):
    tables, ledger = read_tables(data / "formats/zeek/mixed-paths-iso.json")
    assert pick(tables["flows"], "src_packets", "dst_payload_bytes") == [(194, 0), (3, None)]
    assert pick(tables["dns"], "query", "type", "rcode") == [("version.bind", 16, None)]
    faults = {reason: count for reason, count in ledger.accounts[0].skipped.items() if "not needed" not in reason}
    assert faults == {"no valid time": 1}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"src_flags": SYN | ACK | FIN, "service": "tls", "end": datetime.fromtimestamp(START + 1.75, UTC)}),
        ({"ts": START * 1000}, {"start": datetime.fromtimestamp(START, UTC)}),
        ({"ts": "2023-11-14T22:13:20.000000Z"}, {"start": datetime.fromtimestamp(START, UTC)}),
        ({"history": "Sr"}, {"src_flags": SYN, "dst_flags": RST}),
        ({"history": "^hD"}, {"src_flags": ACK, "dst_flags": SYN | ACK}),
        ({"history": None, "orig_pkts": None}, {"src_flags": None, "src_packets": None, "login_failures": None}),
        ({"proto": "udp", "service": "ssl,quic"}, {"src_flags": None, "proto": 17, "service": "quic"}),
        ({"service": "gssapi,smb,ntlm"}, {"service": "smb"}),
        ({"orig_bytes": 2**31}, {"src_payload_bytes": None, "dst_payload_bytes": 200}),
        ({"proto": "icmp", "id.orig_h": "fe80::1", "id.resp_h": "ff02::2"}, {"proto": 58}),
        ({"proto": "unknown_transport", "ip_proto": 50}, {"proto": 50}),
    ],
)
def test_conn_fields(read, spell, given, expected):
    (flow,) = read(conn=spell(CONN | given))[0]["flows"]
    assert {name: flow[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([{"server_name": "A.Example"}], ("a.example", None, None)),
        ([{"trans_depth": 1, "host": "a.example:8080"}], ("a.example", None, None)),
        ([{"trans_depth": 1, "method": "CONNECT", "uri": "b.example:443", "host": "proxy"}], ("b.example", None, None)),
        ([{"trans_depth": 1, "status_code": code, "username": "al"} for code in (401, 401, 200)], (None, 2, 1)),
        ([{"trans_depth": 1, "status_code": 401}], (None, None, None)),
        ([{"auth_attempts": 3, "auth_success": True}], (None, 2, 1)),
        ([{"auth_attempts": 3, "auth_success": False}], (None, 3, 0)),
        ([{"auth_attempts": 0, "auth_success": None}], (None, None, None)),
    ],
)
def test_other_logs_are_joined_by_uid(read, spell, records, expected):
    tables, _ = read(conn=spell(CONN, CONN | {"uid": "C2"}), side=spell(*(ENDS | record for record in records)))
    assert pick(tables["flows"], "server_name", "login_failures", "login_successes") == [expected, (None,) * 3]


@pytest.mark.parametrize(
    ("answers", "first"),
    [(["a.example", "10.1.2.3", "::1"], "10.1.2.3"), (["2001:db8::1"], "2001:db8::1"), (["TXT 7 1.2.3.4"], "")],
)
def test_dns_needs_no_conn_log(read, spell, answers, first):
    tables, _ = read(dns=spell(DNS | {"answers": answers}))
    assert pick(tables["dns"], "query", "type", "rcode", "answer", "asked") == [
        ("www.example.com", 1, 0, address_number(first), True)
    ]


def test_joined_logs_may_change_their_fields(read, spell):
    tables, _ = read(all=spell(CONN) + spell(DNS) + spell(dict(reversed(CONN.items()))))
    assert (len(tables["dns"]), pick(tables["flows"], "src_bytes")) == (1, [(300,), (300,)])


def test_bad_lines_are_reported_by_number(read):
    faults = [{}, {"orig_pkts": "x"}, {"id.orig_h": "host"}, {"ts": "soon"}, {"resp_pkts": -1}, {"duration": -1}, {}]
    tables, ledger = read(conn=tsv(*(CONN | fault for fault in faults)) + "\n1700000000.5\tC9\t10.0")
    assert len(tables["flows"]) == ledger.accounts[0].used == 2
    assert ledger.accounts[0].first_lines == {
        "orig_pkts is not a number": [4],
        "no valid address": [5],
        "no valid time": [6],
        "an impossible count": [7],
        "it ends before it starts": [8],
        "the wrong number of fields": [12],
    }


def test_a_tab_at_the_end_of_each_line_is_no_fault(read):
    assert pick(read(conn=tsv(CONN).replace("\n", "\t\n"))[0]["flows"], "dst_bytes") == [(360,)]


def test_an_archive_is_joined_in_bounded_memory(read, spell, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_SIZE", 600)
    monkeypatch.setattr(notes, "MAX_NOTES", 40)
    logs = {"summary": "\n>== Total === 2024\n", "weird": spell(ENDS | {"name": "odd"})}
    for hour in range(4):
        ids = [{"ts": START + 3600 * hour + 100 * number, "uid": f"C{hour}.{number}"} for number in range(30)]
        logs[f"conn{3 - hour}"] = spell(*(CONN | each for each in ids))
        logs[f"ssl{hour}"] = spell(*(ENDS | each | {"server_name": each["uid"]} for each in ids))
    tables, ledger = read(**logs)
    assert [flow["server_name"] for flow in tables["flows"]] == [
        f"c{hour}.{number}" for hour in range(4) for number in range(30)
    ]
    assert (len(ledger.ignored), len(ledger.accounts), ledger.losses) == (2, 8, {})


def test_logs_without_flows_or_queries_are_refused(read, spell):
    with pytest.raises(FileError, match="no Zeek conn or dns log"):
        read(ssl=spell(ENDS | {"server_name": "a.example"}))
