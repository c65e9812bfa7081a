"""Real exporters' datagrams, against what two other decoders make of them."""

import json
from collections import Counter

import polars as pl
import pytest

from redshank.pipeline.run import Run
from redshank.schema.addresses import address_number
from redshank.schema.errors import FileError
from redshank.schema.settings import Settings
from redshank.schema.tables import FLOWS, empty
from redshank.sources.netflow import collector, reader

RATES = {"Netflow5 Juniper MX80": 1000, "mpls": 10, "/samplingrate": 2048, "v9-options-sampling": 30000}
TSHARK_IS_WRONG = ("Netflow 9 H3C", "IPFIX from IXIA something something")
LOGSTASH_NAMES = {
    "src_ip": ("ipv4_src_addr", "sourceIPv4Address", "ipv6_src_addr", "sourceIPv6Address"),
    "dst_ip": ("ipv4_dst_addr", "destinationIPv4Address", "ipv6_dst_addr", "destinationIPv6Address"),
    "proto": ("protocol", "protocolIdentifier"),
    "src_port": ("l4_src_port", "sourceTransportPort"),
    "dst_port": ("l4_dst_port", "destinationTransportPort"),
    "src_packets": ("in_pkts", "packetDeltaCount", "packetTotalCount"),
    "src_bytes": ("in_bytes", "octetDeltaCount", "octetTotalCount", "in_permanent_bytes", "fwd_flow_delta_bytes"),
}
TSHARK_NAMES = {
    "src_ip": ("srcaddr", "srcaddrv6"),
    "dst_ip": ("dstaddr", "dstaddrv6"),
    "proto": ("protocol",),
    "src_port": ("srcport",),
    "dst_port": ("dstport",),
    "src_packets": ("packets", "permanent_packets"),
    "src_bytes": ("octets", "initiator_octets", "permanent_octets"),
}


@pytest.fixture
def decoded(monkeypatch):
    """The records of some files before their directions are joined, and how many were skipped, by reason."""
    monkeypatch.setattr(reader, "join_directions", lambda frames, _: frames)
    monkeypatch.setattr(reader, "split_biflows", lambda records: records)

    def read(paths):
        run = Run(paths, Settings(), netflow=True)
        records = pl.concat([empty(FLOWS), *(batch["flows"] for batch in run.batches())])
        assert sum(account.used for account in run.ledger.accounts) == len(records)
        return records.rows(named=True), sum((account.skipped for account in run.ledger.accounts), Counter())

    return read


def stated(fields, names):
    """Another decoder's record in our columns, or nothing if it is no flow."""
    values = {}
    for column, choices in names.items():
        found = [fields[name] for name in choices if name in fields]
        found = [each[0] if isinstance(each, list) else each for each in found]
        if column.endswith("_ip"):
            found = [address_number(each) for each in sorted(found, key=lambda each: each in ("0.0.0.0", "::"))]
        if found:
            values[column] = int(found[0])
    if values.get("proto") in (1, 58):
        values = {column: value for column, value in values.items() if not column.endswith("_port")}
    is_opening = str(fields.get("fw_event", fields.get("firewall_event"))) == "1" and "src_bytes" not in values
    return values if "src_ip" in values and not is_opening else {}


def unmatched(name, expected, records):
    """The expected records that have no counterpart. Each of ours is used once."""
    rates = [2000, 4000] if "multiplesampling" in name else [rate for part, rate in RATES.items() if part in name]
    left, missing = list(records), []
    for values in expected:
        forms = [
            {
                column: value * (rate if column in ("src_packets", "src_bytes") else 1)
                for column, value in values.items()
            }
            for rate in rates or [1]
        ]
        if match := next((row for row in left if any(form.items() <= row.items() for form in forms)), None):
            left.remove(match)
        else:
            missing.append((name, values))
    return missing


def test_every_record_agrees_with_tshark(data, decoded):
    folder, differences = data / "formats/netflow", []
    for name, case in json.loads((folder / "tshark_records.json").read_text()).items():
        if name.endswith((*TSHARK_IS_WRONG, "netflowv9.pcap")):
            continue
        records, skipped = decoded(folder / file for file in case["files"])
        expected = [values for fields in case["records"] if (values := stated(fields, TSHARK_NAMES))]
        differences += unmatched(name, expected, records)
        if len(records) != len(expected) or skipped[collector.BROKEN] or skipped[collector.OVERRUN]:
            differences.append((name, len(records), len(expected), skipped))
    assert differences == []


def test_the_records_that_logstash_states_are_there(data, decoded):
    folder, differences, compared = data / "formats/netflow/logstash", [], 0
    for name, case in json.loads((folder / "cases.json").read_text()).items():
        records, _ = decoded(folder / file for file in case["files"])
        events = [stated(event.get("netflow", {}), LOGSTASH_NAMES) for event in case.get("upstream_events", [])]
        differences += unmatched(name, filter(None, events), records)
        compared += sum(map(bool, events))
    assert differences == []
    assert compared > 30


def test_data_without_any_template_is_refused_with_that_reason(data, decoded):
    with pytest.raises(FileError, match=collector.NO_TEMPLATE):
        decoded([data / "formats/netflow/nfstream/netflowv9.pcap"])
