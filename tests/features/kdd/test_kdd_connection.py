import pytest

from redshank.features.kdd.connection import NEVER_SHOWN
from redshank.features.kdd.stream import KDD_FEATURES, with_kdd_features
from redshank.schema.protocols import IMPOSSIBLE_FLAGS, OVERLAPPING_FRAGMENTS, SYN, URG
from tests.support.random_flows import flow_table

TALKED = {"src_payload_bytes": 120, "dst_payload_bytes": 900}


@pytest.mark.parametrize(
    ("flow", "expected"),
    [
        ({"dst_port": 443, "service": "tls"}, {"protocol_type": "tcp", "service": "http_443", "application": "tls"}),
        ({"dst_port": 53, "proto": 17, "state": "S0"}, {"protocol_type": "udp", "service": "domain_u", "flag": "SF"}),
        ({"proto": 1, "src_port": 8, "dst_port": 0}, {"protocol_type": "icmp", "service": "eco_i"}),
        ({"proto": 1, "src_port": 3, "dst_port": 1}, {"service": "urh_i"}),
        ({"proto": 58, "src_port": 129}, {"protocol_type": "icmp", "service": "ecr_i"}),
        ({"proto": 47}, {"protocol_type": None, "service": "other"}),
        ({"src_port": 20, "dst_port": 40_000}, {"service": "ftp_data"}),
        ({"dst_port": 999, "state": "REJ"}, {"service": "private", "flag": "REJ", "rerror_rate": 1}),
        ({"dst_port": 9999, "state": "SHR"}, {"service": "other", "flag": "OTH"}),
        ({"dst_port": None, "state": None}, {"service": None, "flag": None, "serror_rate": None}),
        (TALKED | {"src_bytes": 400, "lasts": 2.7}, {"src_bytes": 120, "src_ip_bytes": 400, "duration": 2}),
        ({"src_bytes": 400}, {"src_bytes": None, "urgent": None, "wrong_fragment": None, "logged_in": None}),
        ({"src_ip": "10.0.0.2", "src_port": 80}, {"land": 1}),
        ({"oddities": OVERLAPPING_FRAGMENTS, "src_odd_packets": 3, "dst_odd_packets": 0}, {"wrong_fragment": 3}),
        ({"oddities": IMPOSSIBLE_FLAGS, "src_odd_packets": 3, "dst_odd_packets": 0}, {"wrong_fragment": 0}),
        ({"src_urg_count": 2, "dst_urg_count": 1}, {"urgent": 3, "land": 0}),
        ({"src_flags": SYN, "dst_flags": 0}, {"urgent": 0}),
        ({"src_flags": URG, "dst_flags": 0}, {"urgent": None}),
        (TALKED | {"login_failures": 2, "login_successes": 1}, {"num_failed_logins": 2, "logged_in": 1}),
        (TALKED, {"num_failed_logins": None, "logged_in": None} | dict.fromkeys(NEVER_SHOWN)),
        (dict.fromkeys(TALKED, 0), {"num_failed_logins": 0, "logged_in": 0}),
    ],
)
def test_one_flow(flow, expected):
    assert with_kdd_features(flow_table(flow))[list(expected)].to_dicts() == [expected]


def test_names_are_the_published_ones_in_order(data):
    lines = (data / "tables/kdd99/kddcup.names").read_text().splitlines()
    assert list(KDD_FEATURES) == [line.partition(":")[0] for line in lines if ":" in line]
