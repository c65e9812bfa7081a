import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from redshank.features.flows import flow_features
from redshank.learn.model_file import save_model
from redshank.pipeline.api import read_flows
from redshank.pipeline.cluster.broker.access import find_access
from redshank.pipeline.training import train_model
from redshank.schema.dataset import Dataset

START = datetime(2024, 5, 1, tzinfo=UTC).timestamp()
SCANNER, ODD = "10.0.0.66", "10.0.0.77"


def line(second, source, target, port, sent, received, seconds=1.0, state="SF"):
    record = {"ts": START + second, "uid": f"C{second}", "proto": "tcp", "conn_state": state, "duration": seconds}
    record |= {"id.orig_h": source, "id.orig_p": 40000 + int(second * 7) % 9000, "id.resp_h": target, "id.resp_p": port}
    for side, size in (("orig", sent), ("resp", received)):
        record |= {f"{side}_pkts": size and size // 500 + 1, f"{side}_ip_bytes": size}
    return json.dumps(record) + "\n"


def browsing(first, count):
    """One flow a second."""
    random = np.random.default_rng(first)
    hosts, sites, sizes = (
        random.integers(1, 30, count),
        random.integers(1, 9, count),
        random.lognormal(8, 0.5, (count, 2)),
    )
    return [
        line(first + n, f"10.0.0.{hosts[n]}", f"198.51.100.{sites[n]}", 443, int(sent), int(5 * received), sent / 3000)
        for n, (sent, received) in enumerate(sizes)
    ]


def scan(first, source=SCANNER):
    return [line(first + port / 10, source, "10.0.0.200", port, 44, 40, 0.0, "REJ") for port in range(1, 201)]


def oddities(first):
    """Nothing but a model sees anything in these."""
    return [line(first + 6 * n + n % 3, ODD, f"198.51.100.{n % 8 + 1}", 443, 90, 9_000_000, 0.01) for n in range(40)]


def in_order(*parts):
    return "".join(sorted((each for part in parts for each in part), key=lambda text: json.loads(text)["ts"]))


@pytest.fixture(scope="session")
def model_files(tmp_path_factory):
    """`keen` takes the `oddities` for theft. `calm` has other columns, and raises no alarm on them."""
    folder = tmp_path_factory.mktemp("models")
    (folder / "conn.log").write_text(in_order(browsing(0, 1500), scan(10), oddities(100)))
    flows = read_flows(folder / "conn.log")
    for name, host, columns in (("keen", ODD, ["dst_ip_bytes", "seconds"]), ("calm", SCANNER, ["state"])):
        labels = flows.select(pl.when(src_ip=host).then(pl.lit("theft")).otherwise(pl.lit("normal"))).to_series()
        dataset = Dataset(name, "flows", flow_features(flows)[columns], labels, "normal")
        save_model(train_model(dataset, "decision-tree"), folder / name)
    return folder


@pytest.fixture
def shelf(broker):
    from redshank.pipeline.cluster.models.shelf import Shelf

    with Shelf(find_access(broker.url, None)) as opened:
        yield opened
