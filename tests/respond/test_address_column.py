import ipaddress

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from redshank.respond.address_column import address_texts
from redshank.schema.addresses import ADDRESS, address_number

SPARSE_IPV6 = st.lists(st.sampled_from(["0", "0", "a", "10", "ffe", "2001"]), min_size=8, max_size=8).map(":".join)


@given(st.lists(st.ip_addresses(v=4) | SPARSE_IPV6.map(ipaddress.ip_address), max_size=40))
def test_addresses_print_in_their_standard_form(addresses):
    texts = [*map(str, addresses), None]
    column = pl.Series([text and address_number(text) for text in texts], dtype=ADDRESS)
    assert address_texts(column).to_list() == texts
