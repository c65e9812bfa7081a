import polars as pl
import pytest

from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.allowing import Allowance
from redshank.schema.settings import AllowRule


def covers(rule, **row):
    ends = {
        name: pl.Series([address_number(text)], dtype=ADDRESS)
        for name, text in (("src_ip", "10.0.0.1"), ("dst_ip", "192.0.2.1"))
    }
    frame = pl.DataFrame({**ends, "dst_port": 443, **row})
    return frame.select(Allowance(rule).covers(frame.columns)).item()


@pytest.mark.parametrize("column", ["query", "server_name"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.b.example.com", True), ("example.com", True), ("badexample.com", False), ("example.com.evil.net", False)],
)
def test_a_wildcard_covers_a_domain_and_nothing_beside_it(column, name, expected):
    assert covers(AllowRule(domain=("*.Example.com",)), **{column: name}) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (AllowRule(address=("192.0.2.1",)), True),
        (AllowRule(network=("10.0.0.0/24",), port=(80, 443)), True),
        (AllowRule(network=("10.0.0.0/24",), port=(80,)), False),
        (AllowRule(source=("192.0.2.1",)), False),
        (AllowRule(target=("192.0.2.0/24",)), True),
        (AllowRule(domain=("example.com",)), False),
    ],
)
def test_every_condition_must_hold(rule, expected):
    assert covers(rule) == expected
