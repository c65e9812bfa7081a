import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank.schema.addresses import ADDRESS, address_number
from redshank.sources.address_parsing import parse_addresses

PIECES = st.sampled_from(
    [":", "::", ".", "0", "1", "ff", "FfFf", "255", "256", "1.2.3.4", "1:2:3:", "g", " ", "\n", "é"]
)
TEXTS = st.one_of(
    st.ip_addresses().map(str),
    st.ip_addresses(v=6).map(lambda address: address.exploded.upper()),
    st.lists(PIECES, max_size=8).map("".join),
)


@settings(max_examples=300)
@given(st.lists(TEXTS, max_size=30))
def test_agrees_with_the_system(texts):
    assert parse_addresses(pl.Series(texts, dtype=pl.String)).to_list() == list(map(address_number, texts))


@pytest.mark.parametrize("texts", [[], [None], [""], [None, "::", None]])
def test_nulls_keep_their_place(texts):
    parsed = parse_addresses(pl.Series("ip", texts, dtype=pl.String))
    assert (parsed.name, parsed.dtype, parsed.to_list()) == ("ip", ADDRESS, [0 if text else None for text in texts])
