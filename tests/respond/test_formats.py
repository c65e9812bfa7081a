import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from redshank.respond.formats import write_incidents
from tests.support.evidence import evidence
from tests.support.incidents import FORGER, HOSTILE, flow, hostile, incident, spoofing, story

# The first example in the Community ID specification.
KNOWN_FLOW, KNOWN_ID = flow("128.232.110.120", 34855, "66.35.250.204", 80), "1:LQU9qZlK+B5F3KDmev6m5PMibrg="
KNOWN = incident(evidence(source="128.232.110.120", target="66.35.250.204", example=KNOWN_FLOW))


@pytest.fixture
def written(tmp_path):
    def write(format_name, *incidents):
        write_incidents(incidents, format_name, tmp_path / "out")
        return (tmp_path / "out").read_bytes().decode()

    return write


def parse_cef(line):
    *header, extension = re.fullmatch(r"((?:\\.|[^\\|])*)\|" * 7 + r"(.*)\n", line).groups()
    pairs = re.findall(r"(\w+)=((?:\\.|[^\\=])*)(?= \w+=|$)", extension)
    assert " ".join(map("=".join, pairs)) == extension
    return [unescape(field) for field in header], {key: unescape(value) for key, value in pairs}


def unescape(text):
    return re.sub(r"\\(.)", r"\1", text)


@pytest.mark.parametrize("format_name", ["eve", "ecs", "ocsf", "cef"])
def test_each_incident_is_a_line_with_its_techniques_evidence_and_community_id(written, format_name):
    known, told, spoofed = written(format_name, KNOWN, story(), spoofing()).splitlines()
    assert KNOWN_ID in known.replace("\\=", "=")
    assert all(each.summary in told and each.techniques[0] in told for each in story().evidence)
    assert "T9999.001" in spoofed
    assert not re.search(r"(?i)community|null", spoofed.replace('"usual": null', ""))
    assert written(format_name) == ""


def test_eve_keeps_its_extras_under_metadata_as_lists_of_text(written):
    record = json.loads(written("eve", story()))
    alert = record.pop("alert")
    assert record.pop("community_id").startswith("1:")
    assert record == {
        "timestamp": "2024-05-01T01:00:00.000000+0000", "event_type": "alert", "proto": "TCP",
        "src_ip": "10.0.0.7", "src_port": 50000, "dest_ip": "10.0.0.9", "dest_port": 22,
    }  # fmt: skip
    assert set(alert) == {"action", "gid", "signature_id", "rev", "signature", "category", "severity", "metadata"}
    assert alert["severity"] == 1
    assert {type(values) for values in alert["metadata"].values()} == {list}
    assert {type(value) for values in alert["metadata"].values() for value in values} == {str}


def test_ecs_parts_techniques_from_sub_techniques_and_addresses_from_names(written):
    record = json.loads(written("ecs", story()))
    assert record["event"]["kind"] == "alert"
    assert record["event"]["duration"] == 25_920 * 10**9
    assert record["threat"]["technique"]["id"] == ["T1046", "T1110", "T1071", "T1041"]
    assert record["threat"]["technique"]["subtechnique"] == {"id": ["T1110.001"], "name": ["Password Guessing"]}
    assert record["threat"]["tactic"]["id"] == ["TA0007", "TA0006", "TA0011", "TA0010"]
    assert record["destination"] == {"ip": "10.0.0.9", "port": 22, "domain": "files.office.example"}
    assert record["related"] == {
        "ip": ["10.0.0.7", "10.0.0.9", "203.0.113.5"],
        "hosts": ["cdn.example.net", "files.office.example"],
    }


def test_ocsf_is_a_detection_finding(written):
    record = json.loads(written("ocsf", story()))
    required = [record[key] for key in ("activity_id", "category_uid", "class_uid", "type_uid", "severity_id", "time")]
    assert required == [1, 2, 2004, 200401, 5, 1_714_525_200_000]
    assert record["finding_info"]["uid"] == story().id
    assert record["finding_info"]["attacks"][1] == {
        "technique": {"uid": "T1110", "name": "Brute Force"},
        "sub_technique": {"uid": "T1110.001", "name": "Password Guessing"},
        "tactic": {"uid": "TA0006", "name": "Credential Access"},
    }
    assert record["evidences"][2]["dst_endpoint"] == {"ip": "203.0.113.5", "name": "cdn.example.net"}


def test_cef_has_a_field_of_its_own_for_ipv6_and_limits_on_length(written):
    piece = evidence(source="2001:db8::1", summary="=" * 2000)
    header, extension = parse_cef(written("cef", incident(piece, title="|" * 600)))
    assert (header[0], len(header[5]), header[6]) == ("CEF:0", 512, "8")
    assert (extension["c6a2"], extension["dst"], len(extension["msg"])) == ("2001:db8::1", "10.0.0.9", 1023)
    assert "src" not in extension


def test_a_mac_address_never_lands_in_a_field_for_ip_addresses(written):
    assert "src_ip" not in json.loads(written("eve", spoofing()))
    assert json.loads(written("ecs", spoofing()))["source"] == {"mac": "02-00-00-00-00-0A"}
    assert json.loads(written("ocsf", spoofing()))["evidences"][0]["src_endpoint"] == {"mac": FORGER, "name": FORGER}
    extension = parse_cef(written("cef", spoofing()))[1]
    assert (extension["smac"], extension.get("src")) == (FORGER, None)


def test_a_forged_sender_is_not_blamed(written):
    record = json.loads(written("eve", incident(evidence("flood", sources=(), example=flow()))))
    assert (record.get("src_ip"), record["dest_ip"], record["dest_port"]) == (None, "10.0.0.9", 22)


def test_a_flow_whose_ports_are_unknown_has_no_community_id(written):
    piece = replace(KNOWN.evidence[0], example=KNOWN_FLOW._replace(src_port=None))
    assert "community_id" not in json.loads(written("eve", incident(piece)))


@pytest.mark.parametrize("format_name", ["json", "eve", "ecs", "ocsf"])
def test_hostile_text_survives_json_unchanged_on_one_printable_line(written, format_name):
    line = written(format_name, hostile()).removesuffix("\n")
    assert line.isprintable()
    assert json.dumps(HOSTILE)[1:-1] in json.dumps(json.loads(line))


def test_hostile_text_forges_no_cef_field(written):
    line = written("cef", hostile())
    header, extension = parse_cef(line)
    assert line[:-1].isprintable()
    assert header[6] == "8"
    assert "act" not in extension
    assert extension["dhost"].startswith("=cmd|' /C calc'!A0<script>")
    assert header[5].endswith(extension["dhost"])


def test_hostile_text_cannot_steer_a_terminal(written, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "120")
    lines = re.sub(r"\x1b\[[\d;]*m", "", written("text", hostile())).split("\n")
    assert all(line.isprintable() and not line.startswith("CEF") for line in lines)
    assert r"\x1b[2J\x9b\u202e" in "".join(lines)


def test_evidence_has_its_date_when_an_incident_lasts_for_days(written):
    first = evidence()
    later = replace(first, start=first.start + timedelta(days=2), end=first.end + timedelta(days=2))
    assert f"\n    {later.start:%m-%d %H:%M:%S}  " in written("text", incident(first, later))
    assert f"\n    {first.start:%H:%M:%S}  " in written("text", incident(first))
