from contextlib import closing

import pytest

from redshank import RedshankError
from redshank.respond.blocking import machine
from redshank.respond.blocking.firewall import Firewall
from redshank.schema.settings import BlockingSettings
from tests.support.listeners import eventually
from tests.support.namespaces import BEHIND, GATEWAY, HOST, HOST6, SCANNER, SCANNER6, listen, run


@pytest.mark.parametrize(("action", "met"), [("drop", "silence"), ("reset", "refused")])
def test_both_families_are_cut_off_from_the_host_and_from_what_is_behind_it(lab, action, met):
    def knocks(seconds=10):
        return [lab.knock(address, 80, seconds=seconds) for address in (HOST, HOST6, BEHIND)]

    lab.nft("add", "table", "inet", "theirs")
    with listen(lab.host, 80), listen(lab.behind, 80):
        with closing(Firewall(BlockingSettings(action=action), "here")) as firewall:
            assert knocks() == ["open"] * 3
            firewall.hold({SCANNER: 600, SCANNER6: 600})
            assert knocks(0.1 if action == "drop" else 10) == [met] * 3
            assert lab.knock(HOST, 80, GATEWAY, 10) == "open"
            firewall.hold({SCANNER: 1, SCANNER6: 600})
            eventually(lambda: lab.blocked() == {SCANNER6})  # by the kernel's own clock
        assert (knocks(), lab.tables()) == (["open"] * 3, ["theirs"])


def test_the_privileged_process_takes_only_addresses_within_its_limits(lab):
    with closing(Firewall(BlockingSettings(seconds=600, max_blocks=2), "here")) as firewall:
        firewall.hold({SCANNER: 600})
        many = {f"10.9.0.{number}": 1 for number in range(3)}
        for wrong in (
            {"0.0.0.0/0": 1},
            {"1.2.3.4 }; flush ruleset\n": 1},
            {HOST: 601},
            {HOST: 0},
            {HOST: "1"},
            many,
            [],
        ):
            with pytest.raises(RedshankError, match="nftables: "):
                firewall.hold(wrong)
        assert lab.blocked() == {SCANNER}
        firewall.hold({})
        assert lab.blocked() == set()


def test_the_machine_knows_what_it_depends_on(lab, tmp_path, monkeypatch):
    (tmp_path / "resolv.conf").write_text("# nameserver 10.9.0.8\nnameserver 10.9.0.53\nnameserver fd09::53%outer\n")
    monkeypatch.setattr(machine, "_RESOLVER_FILES", (tmp_path / "resolv.conf", tmp_path / "absent"))
    monkeypatch.setenv("https_proxy", "http://user:word@10.9.0.31:3128")
    routes = (
        "route add 10.8.0.0/16 table 7 nexthop via 10.9.0.5 nexthop via 10.9.0.6\nroute add fd08::/64 via fd09::1\n"
    )
    run("ip", "-n", lab.host, "-batch", "-", text=routes)
    found = {str(network): what.split()[1] for network, what in machine.vital_networks().items()}
    expected = {
        **dict.fromkeys((HOST, HOST6), "address"),
        **dict.fromkeys((GATEWAY, "10.9.0.5", "10.9.0.6", "fd09::1"), "gateway"),
        **dict.fromkeys(("10.9.0.53", "fd09::53"), "resolver"),
        "10.9.0.31": "proxy",
    }
    assert expected.items() <= found.items()
    assert not {SCANNER, "10.9.0.8", "10.9.0.0/24"} & found.keys()
