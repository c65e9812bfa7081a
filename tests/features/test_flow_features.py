from polars.testing import assert_frame_equal

from redshank.features.flows import FLOW_FEATURES, flow_features, with_flow_features
from redshank.features.kdd.stream import KDD_FEATURES, with_kdd_features
from redshank.respond.flow_files import publish
from tests.support.random_flows import flow_table

COUNTS = {"src_packets": 3, "dst_packets": 2, "src_bytes": 300, "dst_bytes": 900, "src_payload_bytes": 150}
FLOWS = flow_table(COUNTS | {"lasts": 2, "service": "http"}, {"dst_port": 4444}, {"dst_port": 50_001}, {"proto": 1})


def test_values():
    features = flow_features(FLOWS)
    expected = {"protocol": "TCP", "application": "http", "seconds": 2, "src_byte_share": 0.25, "packet_gap": 0.5}
    assert features[list(expected)].row(0, named=True) == expected
    assert features["port_class"].to_list() == ["80", "unassigned", "ephemeral", None]
    assert features["dst_packet_size"].to_list() == [450, None, None, None]


def test_every_form_of_a_flow_table_gives_the_same():
    for other in (publish(FLOWS), publish(with_kdd_features(FLOWS))):
        assert_frame_equal(flow_features(other), flow_features(FLOWS))


def test_a_missing_column_is_null():
    assert flow_features(FLOWS.drop("src_bytes"))["src_ip_bytes"].null_count() == len(FLOWS)


def test_no_name_is_shared_with_kdd():
    assert not set(FLOW_FEATURES) & set(KDD_FEATURES)


def test_only_flow_tables_are_completed():
    assert with_flow_features(FLOWS, ["seconds", "colour"]).columns == [*FLOWS.columns, "seconds"]
    assert with_flow_features(FLOWS[["proto"]], ["seconds"]).columns == ["proto"]
