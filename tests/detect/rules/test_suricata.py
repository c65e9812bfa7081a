import gzip
import json
import shutil

import pytest

import redshank
from redshank.detect.rules.loading import find_rules, read_rules
from redshank.schema.errors import FileError
from tests.support.captures import pcap, pcapng
from tests.support.conversations import Conversation
from tests.support.headers import UDP

pytestmark = pytest.mark.skipif(not shutil.which("suricata"), reason="Suricata is not installed")

RULE = (
    'alert udp $HOME_NET any -> $EXTERNAL_NET $HTTP_PORTS (msg:"Gate"; flow:established; content:"gate";'
    " classtype:trojan-activity; sid:7;)\n"
)
TALK = Conversation("10.0.0.7", "203.0.113.9", proto=UDP)
CALL = [*TALK.exchange(1), TALK.up(2, payload=b"more"), TALK.up(3, payload=b"gate")]


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "-[a].rules").write_text(RULE)
    return tmp_path / "-[a].rules"


@pytest.mark.parametrize(
    "case", ["alert-testmyids", "detect-pcre-01", "dns-detect-query-01", "tls-client-hello-frag-01"]
)
def test_suricatas_own_cases_become_incidents(data, case):
    folder = data / "formats" / "suricata_verify" / case
    [incident] = redshank.analyze(folder / "input.pcap", rules=folder / "test.rules")
    assert "signature" in incident.kinds


def test_a_flow_over_two_captures_of_any_form(cli, capture, rules):
    first, second = capture(gzip.compress(pcap(CALL[:3])), "-1.gz"), capture(pcapng(CALL[3:]), "-2.pcapng")
    done = cli("analyze", "--format", "json", f"--rules={rules.name}", "--", second.name, first.name, cwd=rules.parent)
    [incident] = map(json.loads, done.stdout.splitlines())
    assert (incident["sources"], incident["severity"]) == (["10.0.0.7"], "high")


def test_the_home_network_is_passed_on(capture, rules):
    assert redshank.analyze(capture(CALL), rules=rules, home_net="10.0.0.0/24")
    assert not redshank.analyze(capture(CALL), rules=rules, home_net="192.168.0.0/16")


def test_rejected_rules_are_named(rules):
    options = ("nonsense:1", "lua:a.lua", "dns.query; dataset:set,seen,type string,save seen.txt")
    rules.write_text(RULE + "".join(f"alert dns any any -> any any ({each}; sid:8;)\n" for each in options))
    loaded = read_rules(find_rules([rules]))
    assert loaded.sets[0].count == 1
    for line, (each, word) in enumerate(zip(loaded.unusable, ("nonsense", "Lua", "datasets"), strict=True), 2):
        assert (each.file, each.line) == (str(rules), line)
        assert word in each.reason


def test_refusals(tmp_path, capture, rules, monkeypatch):
    (tmp_path / "eve.json").write_text('{"event_type": "stats"}\n')
    with pytest.raises(FileError, match="need packets"):
        redshank.analyze(tmp_path / "eve.json", rules=rules)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileError, match="not installed"):
        redshank.analyze(capture(CALL), rules=rules)


def test_other_rules_go_on_where_there_are_no_packets(tmp_path, rules):
    flow = {"ts": 1.7e9, "uid": "C", "id.orig_h": "10.0.0.7", "id.orig_p": 5000, "id.resp_h": "203.0.113.9"}
    (log := tmp_path / "conn.log").write_text(json.dumps(flow | {"id.resp_p": 80, "proto": "tcp", "conn_state": "SF"}))
    (listed := tmp_path / "bad.txt").write_text("203.0.113.9\n")
    with pytest.warns(UserWarning, match="rule not used: 1 Suricata rule, on .*need packets"):
        assert redshank.analyze(log, rules=[rules, listed])[0].kinds == ("signature",)
