import polars as pl

from redshank.detect.home import HomeNetwork
from redshank.schema.addresses import ADDRESS, address_number


def home_of(pairs, given=(), answered=True):
    columns = {
        name: pl.Series([address_number(pair[n]) for pair in pairs], dtype=ADDRESS)
        for n, name in enumerate(("src_ip", "dst_ip"))
    }
    home = HomeNetwork(given)
    home.observe(pl.DataFrame(columns).with_columns(answered=answered, to_group=False))
    return home


def test_private_addresses_are_home_and_a_popular_site_is_not():
    home = home_of([(f"192.168.1.{n}", "203.0.113.1") for n in range(50)])
    assert str(home).startswith("192.168.0.0/16 (inferred")
    assert address_number("203.0.113.1") not in home


def test_a_public_block_in_most_conversations_is_home():
    outbound = [(f"198.51.100.{n}", f"{n + 11}.2.3.4") for n in range(1, 60)]
    inbound = [(f"2001:{n + 1:x}::1", f"2001:db8:1::{n:x}") for n in range(200)]
    assert str(home_of(outbound + inbound)).startswith("198.51.100.0/26, 2001:db8:1::/120 ")


def test_the_victim_of_a_forged_outbound_flood_is_not_home():
    home = home_of([("10.0.0.1", "10.0.0.2"), *((f"{n}.1.1.1", "203.0.113.1") for n in range(11, 99))], answered=False)
    assert address_number("203.0.113.1") not in home


def test_given_networks_overrule():
    home = home_of([("10.0.0.1", "203.0.113.1")], given=("203.0.113.0/24",))
    assert (address_number("203.0.113.1") in home, address_number("10.0.0.1") in home) == (True, False)
