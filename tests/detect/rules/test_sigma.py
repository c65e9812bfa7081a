import json
from datetime import UTC, datetime

import polars as pl
import pytest
import yaml

import redshank
from redshank.detect.rules.loading import find_rules, read_rules
from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.settings import Settings, WindowSettings
from redshank.schema.tables import DNS, FLOWS, REQUESTS, conform
from tests.pipeline.test_rulebooks import CRISP, ODD, as_sigma, flows, trained

TIME = datetime(2025, 1, 1, tzinfo=UTC)
CONNECTION = {"category": "network_connection"}


def rule(detection, logsource=CONNECTION, **more):
    detection = detection if "condition" in detection else {"selection": detection, "condition": "selection"}
    return yaml.safe_dump({"title": "Test", "logsource": logsource, "detection": detection} | more, explicit_start=True)


@pytest.fixture
def read(tmp_path):
    def read(*texts):
        (tmp_path / "rules").write_text("".join(texts))
        return read_rules(find_rules([tmp_path / "rules"]))

    return read


def table(columns, **values):
    """`src_port` is the row's number."""
    for name in values.keys() & {"dst_ip", "answer"}:
        values[name] = pl.Series([each and address_number(each) for each in values[name]], dtype=ADDRESS)
    rows = pl.DataFrame(values).with_row_index("src_port").with_columns(start=TIME, time=TIME)
    return conform(rows, columns).with_columns(from_home=pl.col("src_port") < 2, to_home=False)


def matched(rules, name, rows):
    assert rules.unusable == []
    return [port for alerts in rules.sets[0].match(name, rows) for port in alerts["src_port"]]


ROWS = table(
    FLOWS,
    server_name=["evil.example.com", "Example.COM", "a*b", "", None],
    dst_ip=["10.1.2.3", "8.8.8.8", "2001:db8::1", "172.16.0.9", "fe80::1"],
    dst_port=[4444, 53, 443, None, 8080],
    proto=[6, 17, 6, 1, 6],
    src_bytes=[100, 200, None, 0, 1 << 40],
    service=["tls", "dns", None, None, "http"],
)
MANY_NETWORKS = [f"{first}.0.0.0/8" for first in range(20, 30)] + ["8.0.0.0/8", "8.1.0.0/16", "2001:db8::/32"]


@pytest.mark.parametrize(
    ("search", "rows"),
    [
        ({"server_name": "EXAMPLE.com"}, [1]),
        ({"server_name|cased": ["Example.COM", "EVIL.example.com"]}, [1]),
        ({"DestinationHostname|endswith": ".example.com"}, [0]),
        ({"server_name|startswith": ["exam", "a"]}, [1, 2]),
        ({"server_name|contains": "MPLE."}, [0, 1]),
        ({"server_name|contains|all": ["evil", "com"]}, [0]),
        ({"server_name": ["e?il*.c?m", "example?"]}, [0]),
        ({"server_name": r"a\*b"}, [2]),
        ({"server_name": "*"}, [0, 1, 2, 3]),
        ({"server_name": ""}, [3]),
        ({"server_name": [None, "a*"]}, [2, 4]),
        ({"server_name|exists": False}, [4]),
        ({"server_name|re": r"^e\w*\."}, [0]),
        ({"server_name|re|i": r"^e\w*\."}, [0, 1]),
        ({"server_name|neq": "example.com"}, [0, 2, 3, 4]),
        ({"dst_ip": ["8.8.8.8", "2001:DB8:0::1"]}, [1, 2]),
        ({"id.resp_h|cidr": ["10.0.0.0/8", "fe80::/10"]}, [0, 4]),
        ({"dst_ip|cidr": "8.8.8.0/24"}, [1]),
        ({"dst_ip|cidr": MANY_NETWORKS}, [1, 2]),
        ({"DestinationIp|startswith": ["10.", "172.1", "FE80:"]}, [0, 3, 4]),
        ({"dst_port": [4444, "8080", 70000]}, [0, 4]),
        ({"dst_port|startswith": "44"}, [0, 2]),
        ({"dst_port|gte": 53, "dst_port|lt": 4444}, [1, 2]),
        ({"orig_ip_bytes|gt": 100}, [1, 4]),
        ({"src_bytes|lte": 100.5}, [0, 3]),
        ({"proto": ["udp", 1]}, [1, 3]),
        ({"Protocol": "tcp", "Initiated": True}, [0]),
        ({"service": "ssl"}, [0]),
        ({"DestinationIsIpv6": "true"}, [2, 4]),
        ({"a": {"dst_port|gt": 100}, "condition": "not a"}, [1, 3]),
        ({"a": {"dst_port": 1}, "condition": "not a"}, [0, 1, 2, 3, 4]),
        ({"a1": {"proto": 6}, "a2": {"src_bytes": 100}, "condition": "all of a*"}, [0]),
        ({"a": {"dst_port": 8080}, "b": {"server_name|contains": "evil"}, "condition": "1 of them"}, [0, 4]),
        ({"a": [{"dst_port": 8080}, {"proto": 17}], "b": {"service": "dns"}, "condition": "a and not b"}, [4]),
    ],
    ids=str,
)
def test_what_a_search_matches(read, search, rows):
    assert matched(read(rule(search)), "flows", ROWS) == rows


def test_dns_and_http_fields(read):
    queries = table(DNS, query=["a.onion", "b.onion", "c.org"], type=[16, 1, 16], rcode=[3, 3, 3])
    search = {"query|endswith": ".onion", "qtype_name": "txt", "rcode_name": "NXDOMAIN"}
    assert matched(read(rule(search, {"product": "zeek", "service": "dns"})), "dns", queries) == [0]
    requests = table(REQUESTS, server_name=["a.org"] * 3, uri=["/x.EXE?y=1", "/?q=d2hvYW1p", "/run /c dir"])
    for search, rows in [
        ({"c-uri-extension": "exe", "c-uri-query": "y=1", "c-uri|contains": "a.org/x"}, [0]),
        ({"uri|base64offset|contains": "whoami"}, [1]),
        ({"c-uri|startswith": "/x.exe"}, [0]),
        ({"c-uri|re": "^/run"}, [2]),
        ({"cs-uri-query|contains|all": ["/x.exe", "y="]}, [0]),
        ({"cs-uri-query|contains": "run"}, []),
        ({"uri|windash|contains": " -c "}, [2]),
    ]:
        assert matched(read(rule(search, {"category": "proxy"})), "requests", requests) == rows


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (rule({"server_name|re": "(?<=a)b"}), "look-around"),
        (rule({"server_name|re": r"(a)\1"}), "backreferences"),
        (rule({"server_name|re": "a{999}{999}{999}"}), "size limit"),
        (rule({"Image": "a.exe"}), "the field Image"),
        (rule({"Image": "a.exe"}, {"product": "windows", "category": "process_creation"}), "windows/process_creation"),
        (rule({"dst_port": "https"}), "one number, never 'https'"),
        (rule({"answer|contains": "cmd.exe"}, {"category": "dns"}), "one address"),
        (rule({"server_name|gt": 1}), "no number"),
        (rule({"server_name|sideways": "a"}), "Unknown modifier"),
        (rule({"server_name|expand": "%names%"}), "placeholder"),
        (rule({"server_name" + "|base64" * 99: "a"}), "modifier twice"),
        (rule({"a": ["word"], "condition": "a"}), "keywords"),
        (rule({"a": {"proto": 6}, "condition": "a | count() > 5"}), "one record at a time"),
        (rule({"a": {"proto": 6}, "condition": "b"}), "names b"),
        (rule({"a": {"proto": 6}, "condition": "a and"}), "not valid Sigma"),
        (rule({"a": {"proto": 6}, "condition": "(" * 99 + "a" + ")" * 99}), "brackets"),
        (rule({"proto": 6}, level="dire"), "level"),
        (rule({"proto": 6}, tags=[1]), "wrong form"),
        (rule({"proto": 17}), "repeats the rule"),
        ("---\ntitle: Many\ncorrelation: {type: event_count}\n", "correlation rule"),
        ("---\ntitle: A\ntitle: B\n", "Duplicate key"),
        ("---\ntitle: !!python/name:os.getcwd\n", "not valid YAML"),
        ("---\ntitle: " + "[" * 100_000 + "\n", "nest"),
        ("---\ntitle: " + "[" * 20 + "]" * 20 + "\n", "nested"),
        ("---\n" + BOMB, "aliases"),
    ],
    ids=lambda value: value[-20:],
)
def test_an_unusable_rule_is_named_and_its_neighbours_load(read, capfd, text, reason):
    first = rule({"proto": 17})
    rules = read(first, text, rule({"proto": 1}))
    (unusable,) = rules.unusable
    assert reason in unusable.reason
    assert (unusable.line, rules.sets[0].count, capfd.readouterr().err) == (first.count("\n") + 2, 2, "")


@pytest.mark.parametrize("detector", ["decision-tree", *CRISP])
def test_exported_rules_give_the_models_verdicts(read, detector):
    model, fresh = trained(detector), flows(1, 600, ["http", "HTTP", "unseen", "axb", "A*B", *ODD])
    rules = read(as_sigma(model))
    alerts = pl.concat(rules.sets[0].match("flows", conform(fresh.with_row_index("src_port"), FLOWS)))
    found = set(alerts.select("src_port", pl.col("category").str.extract(", class (.*)")).iter_rows())
    assert found == {each for each in enumerate(model.score(fresh)["predicted"]) if each[1] != "normal"}
    assert rules.unusable == []


def zeek_logs(folder):
    ends = {"id.orig_h": "10.0.0.7", "id.orig_p": 40000, "id.resp_h": "203.0.113.9", "id.resp_p": 80, "uid": "C1"}
    request = {"trans_depth": 1, "host": "bad.example:80", "method": "GET", "uri": "/", "user_agent": "Evil/1.0"}
    conn = {"proto": "tcp", "service": "http", "duration": 5, "conn_state": "SF", "orig_pkts": 9}
    folder.mkdir()
    (folder / "http.log").write_text("".join(json.dumps({"ts": 1.7e9 + n, **ends, **request}) + "\n" for n in (1, 2)))
    (folder / "conn.log").write_text(json.dumps({"ts": 1.7e9, **ends, **conn}) + "\n")
    return folder


AGENT = rule({"c-useragent|startswith": "evil"}, {"category": "proxy"}, level="high", tags=["attack.t1071.001", "x.y"])


def test_a_match_is_evidence_with_the_rules_level_and_techniques(tmp_path):
    logs = zeek_logs(tmp_path / "logs")
    (path := tmp_path / "rules.yml").write_text(AGENT + rule({"Image": "a"}))
    with pytest.warns(UserWarning, match=r"rule not used: .*rules.yml:\d+: .*Image"):
        (incident,) = redshank.analyze(logs, rules=path)
    (evidence,) = incident.evidence
    assert (incident.severity, incident.sources, incident.kinds) == ("high", ("10.0.0.7",), ("signature",))
    assert (evidence.techniques, evidence.summary) == (("T1071.001",), '2 alerts in 1 s of "Test" (Sigma, level high)')
    path.write_text(AGENT)
    assert redshank.explain("10.0.0.7", logs, rules=[path]).incidents == (incident,)
    path.write_text(AGENT.replace("high", "informational"))
    assert redshank.analyze(logs, rules=path) == []
    with pytest.raises(UsageError, match="leaves out the rules"):
        redshank.analyze(logs, rules=path, only="behaviours")
    path.write_text(rule({"Image": "a"}))
    with pytest.raises(RedshankError, match="no rule can be used"):
        redshank.analyze(logs, rules=path)


def test_requests_come_from_eve_too(tmp_path):
    event = {"timestamp": "2025-01-01T00:00:00.0+0000", "event_type": "http", "proto": "TCP", "flow_id": 1}
    event |= {"src_ip": "10.0.0.7", "dest_ip": "203.0.113.9", "http": {"http_user_agent": "Evil", "url": "/"}}
    (tmp_path / "eve.json").write_text(json.dumps(event) + "\n")
    (tmp_path / "rules.yml").write_text(AGENT)
    assert redshank.analyze(tmp_path / "eve.json", rules=tmp_path / "rules.yml")[0].sources == ("10.0.0.7",)


def test_check_validates_and_back_tests(cli, tmp_path):
    (folder := tmp_path / "rules").mkdir()
    host = rule({"cs-host": "bad.example"}, {"category": "proxy"}, title="Host\x1b[2J")
    (folder / "web.yml").write_text(host + rule({"query": "a"}, {"category": "dns"}, title="Lookup"))
    assert cli("rules", "check", folder).returncode == 0
    (folder / "picture").write_bytes(b"\x89PNG\0\0")
    done = cli("rules", "check", folder, zeek_logs(tmp_path / "logs"), "--format", "json")
    unusable, loaded, host, silent = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, unusable["file"], loaded["count"]) == (1, str(folder / "picture"), 2)
    assert (host["matches"], host["hosts"], host["example"]["dst_ip"]) == (2, 1, "203.0.113.9")
    assert (silent["matches"], silent["example"]) == (0, None)
    assert 'no DNS queries in this input, which 1 Sigma rule needs: "Lookup"' in done.stderr
    text = cli("rules", "check", folder, tmp_path / "logs").stdout
    assert "1 rule never matched:\n  Lookup" in text and "\x1b" not in text


@pytest.mark.parametrize("lot", [1, 100_000])
def test_a_noisy_rule_is_one_finding_and_evicts_no_other(tmp_path, monkeypatch, lot):
    monkeypatch.setattr("redshank.detect.rules.sigma.matching._LOT", lot)
    ends = {"id.orig_p": 5000, "id.resp_h": "10.0.0.7", "proto": "tcp", "conn_state": "SF", "uid": "C"}
    rows = [ends | {"ts": 1.7e9 + n, "id.orig_h": f"45.0.0.{n + 1}", "id.resp_p": 80 + n} for n in range(200)]
    (log := tmp_path / "conn.log").write_text("".join(json.dumps(each) + "\n" for each in rows))
    (path := tmp_path / "rules.yml").write_text(rule({"proto": "tcp"}) + rule({"dst_port": 80}, title="Rare"))
    settings = Settings(windows=WindowSettings(pane_rows=100, max_state_rows=50))
    incidents = redshank.analyze(log, rules=path, only="rules", leads=True, settings=settings, home_net="10.0.0.0/8")
    summaries = sorted(each.summary for incident in incidents for each in incident.evidence)
    assert [(each.split()[0], each.split('"')[1]) for each in summaries] == [("1", "Rare"), ("200", "Test")]
