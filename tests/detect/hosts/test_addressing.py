from datetime import timedelta

import polars as pl
import pytest

from redshank.detect.directory import Directory
from redshank.schema.addresses import ADDRESS, Network, address_number, address_text
from redshank.schema.tables import CLAIMS, DNS, conform
from tests.support.evidence import MIDNIGHT

HOME = Network.parse("10.0.0.0/8").__contains__


def addresses(*texts):
    return pl.Series(list(map(address_number, texts)), dtype=ADDRESS)


@pytest.mark.parametrize(
    ("name", "hour", "found"),
    [
        ("web1", 0, ["10.0.0.9"]),
        ("web1.corp.example", 0, ["10.0.0.9"]),
        ("www", 0, []),  # an outside server of the same name
        ("pool", 0, []),
        ("laptop", 1, ["10.0.1.1"]),
        ("laptop", 6, ["10.0.1.2"]),
    ],
)
def test_a_name_gives_the_address_of_one_home_host(name, hour, found):
    directory = Directory()
    queries = [f"{each}.corp.example" for each in ("web1", "www", "pool", "pool")]
    answers = addresses("10.0.0.9", "203.0.113.5", "10.0.0.1", "10.0.0.2")
    directory.observe("dns", conform(pl.DataFrame({"time": MIDNIGHT, "query": queries, "answer": answers}), DNS))
    leases = {"time": [MIDNIGHT, MIDNIGHT + timedelta(hours=5)], "src_ip": addresses("10.0.1.1", "10.0.1.2")}
    directory.observe("claims", conform(pl.DataFrame(leases | {"kind": "lease", "mac": 7, "name": "laptop"}), CLAIMS))
    assert list(map(address_text, directory.addresses_of_host(name, MIDNIGHT + timedelta(hours=hour), HOME))) == found
