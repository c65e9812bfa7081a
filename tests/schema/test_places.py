import pytest

from redshank.schema.places import Place, is_loopback


@pytest.mark.parametrize("text", ["127.0.0.1:2055", "[::]:0", "collector.example:65535"])
def test_a_place_is_printed_as_it_was_given(text):
    assert str(Place.parse(text)) == text


@pytest.mark.parametrize("text", ["2055", ":2055", "host", "host:", "host:65536", "host:-1", "host:\u0663", "[]:1"])
def test_what_lacks_a_host_or_a_port_is_no_place(text):
    assert Place.parse(text) is None


def test_a_port_alone_is_on_the_usual_host():
    assert Place.parse("9464", "127.0.0.1") == ("127.0.0.1", 9464)


def test_only_addresses_and_one_name_are_loopback():
    hosts = "127.0.0.2", "::1", "localhost", "localhost.example", "127.0.0.1.example", "0.0.0.0", ""
    assert list(filter(is_loopback, hosts)) == ["127.0.0.2", "::1", "localhost"]
