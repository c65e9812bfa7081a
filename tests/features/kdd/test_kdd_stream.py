from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from redshank.features.kdd.stream import KddStream
from redshank.features.kdd.windows import WINDOW_FEATURES
from redshank.schema.ledger import Ledger
from tests.support.random_flows import flow_table, random_flows


def derive(flows, most_rows, batch_rows):
    stream = KddStream(most_rows, ledger := Ledger())
    parts = [part for batch in flows.iter_slices(batch_rows) for part in stream.add(batch)]
    return pl.concat([*parts, *stream.flush()]), ledger


def slow_rates(flow, window):
    def share(flows, test):
        return sum(map(test, flows)) / len(flows) if flows else None

    def errors(flows, states):
        known = [each for each in flows if each["state"] or each["proto"] != 6]
        return share(known, lambda each: each["proto"] == 6 and each["state"] in states)

    def is_same_service(other):
        return (other["proto"], other["dst_port"]) == (flow["proto"], flow["dst_port"])

    host = [each for each in window if each["dst_ip"] == flow["dst_ip"]]
    service = list(filter(is_same_service, window))
    return {
        "count": len(host),
        "srv_count": len(service),
        "serror_rate": errors(host, ("S0", "S1")),
        "srv_serror_rate": errors(service, ("S0", "S1")),
        "rerror_rate": errors(host, ("REJ", "RSTO")),
        "srv_rerror_rate": errors(service, ("REJ", "RSTO")),
        "same_srv_rate": share(host, is_same_service),
        "diff_srv_rate": share(host, lambda each: not is_same_service(each)),
        "srv_diff_host_rate": share(service, lambda each: each["dst_ip"] != flow["dst_ip"]),
        "same_src_port_rate": share(host, lambda each: each["src_port"] == flow["src_port"]),
    }


def slow_twin(flows):
    rows = sorted(flows.to_dicts(), key=lambda flow: flow["start"])
    for index, flow in enumerate(rows):
        so_far = rows[: index + 1]
        recent = [each for each in so_far if flow["start"] - each["start"] <= timedelta(seconds=2)]
        by_host = {f"dst_host_{name}": value for name, value in slow_rates(flow, so_far[-100:]).items()}
        yield {"flow_id": flow["flow_id"]} | slow_rates(flow, recent) | by_host


@pytest.mark.parametrize("most_rows", [120, 10_000])
def test_windows_match_a_slow_twin(most_rows):
    flows, columns = random_flows(seed=1, count=600, longest=2), ["flow_id", *WINDOW_FEATURES]
    derived, ledger = derive(flows, most_rows, batch_rows=70)
    assert_frame_equal(derived[columns], pl.DataFrame(slow_twin(flows), infer_schema_length=None)[columns])
    assert not ledger.losses


@pytest.mark.parametrize("batch_rows", [1, 33, 1000])
def test_late_flows_are_kept_and_counted_whatever_the_batches(batch_rows):
    flows = random_flows(seed=2, count=400, longest=30)
    (derived, ledger), (expected, expected_ledger) = (derive(flows, 50, size) for size in (batch_rows, 100))
    assert_frame_equal(derived, expected)
    assert sorted(derived["flow_id"]) == list(range(400))
    assert ledger.losses.total() == expected_ledger.losses.total() > 0


def test_no_more_is_held_than_the_ceiling_allows():
    stream, flows = KddStream(40, Ledger()), flow_table(*[{}] * 500)
    assert sum(map(len, stream.add(flows))) >= 500 - 60
    assert max(part["count"].max() for part in stream.flush()) <= 40 + 60
