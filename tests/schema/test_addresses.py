import ipaddress

import pytest

from redshank.schema.addresses import Network, address_number
from redshank.schema.errors import UsageError


@pytest.mark.parametrize("text", ["10.0.0.0/8", "192.0.2.1", "2001:db8::/32", "0.0.0.0/0"])
def test_networks_print_as_they_were_given(text):
    network = Network.parse(text)
    assert str(network) == text
    assert address_number(str(ipaddress.ip_network(text)[-1])) in network


def test_a_bad_network_is_named():
    with pytest.raises(UsageError, match="0/33"):
        Network.parse("10.0.0/33")
