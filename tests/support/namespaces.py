"""Three network namespaces of a test's own, in a row: a scanner, a host that also routes, and a server behind it."""

import json
import os
import shutil
import socket
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from redshank.sources.live.system import call

SCANNER, HOST, BEHIND = "10.9.0.66", "10.9.0.2", "10.9.1.3"
SCANNER6, HOST6 = "fd09::66", "fd09::2"
GATEWAY = "10.9.0.1"  # the host's default route, and a second address of the scanner
_NETWORK = 0x40000000


def run(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


class Lab:
    def __init__(self):
        self.scanner, self.host, self.behind = (f"redshank-{uuid.uuid4().hex[:12]}" for _ in range(3))

    def wire(self):
        setups = {
            self.host: f"""link add outer type veth peer name wire netns {self.scanner}
                link add inner type veth peer name wire netns {self.behind}
                address add {HOST}/24 dev outer
                address add {HOST6}/64 dev outer nodad
                address add 10.9.1.2/24 dev inner
                link set outer up
                link set inner up
                route add default via {GATEWAY}""",
            self.scanner: f"""address add {SCANNER}/24 dev wire
                address add {GATEWAY}/24 dev wire
                address add {SCANNER6}/64 dev wire nodad
                link set wire up
                route add 10.9.1.0/24 via {HOST}""",
            self.behind: f"address add {BEHIND}/24 dev wire\nlink set wire up\nroute add default via 10.9.1.2",
        }
        for name, lines in setups.items():
            run("ip", "-n", name, "-batch", "-", text=f"link set lo up\n{lines}\n")
        with inside(self.host):
            Path("/proc/sys/net/ipv4/ip_forward").write_text("1")

    def knock(self, address, port, source=None, seconds=1):
        """What a connection from the scanner meets: "open", "refused" or "silence"."""
        with inside(self.scanner):
            try:
                socket.create_connection((address, port), seconds, source and (source, 0)).close()
            except ConnectionRefusedError:
                return "refused"
            except TimeoutError:
                return "silence"
        return "open"

    def nft(self, *words):
        return json.loads(run("ip", "netns", "exec", self.host, "nft", "-j", *words) or "{}").get("nftables")

    def tables(self):
        return [each["table"]["name"] for each in self.nft("list", "tables") if "table" in each]

    def blocked(self):
        sets = [each["set"] for each in self.nft("list", "ruleset") if "set" in each]
        return {each["elem"]["val"] for found in sets for each in found.get("elem", ())}


@contextmanager
def inside(name):
    """Sockets, threads and processes that this thread makes meanwhile belong to that namespace."""
    with Path("/proc/thread-self/ns/net").open() as outside, Path("/run/netns", name).open() as namespace:
        call("setns", namespace.fileno(), _NETWORK)
        try:
            yield
        finally:
            call("setns", outside.fileno(), _NETWORK)


def listen(name, port):
    """On every address of that namespace. The kernel completes handshakes, and nothing is ever said."""
    with inside(name):
        return socket.create_server(("::", port), family=socket.AF_INET6, backlog=4096, dualstack_ipv6=True)


@pytest.fixture
def lab():
    """The test runs inside the host's namespace."""
    if os.geteuid() or not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("this needs root, iproute2 and nftables")
    made = Lab()
    try:
        if any(subprocess.run(["ip", "netns", "add", name]).returncode for name in vars(made).values()):
            pytest.skip("network namespaces are not allowed here")
        made.wire()
        with inside(made.host):
            yield made
    finally:
        for name in vars(made).values():
            subprocess.run(["ip", "netns", "delete", name])
