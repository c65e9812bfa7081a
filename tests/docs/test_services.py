"""Starts, checks and stops the documented `watch` and `console` lines, moved to files and loopback."""

import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from click.testing import CliRunner

from redshank.cli import redshank
from redshank.store import open_store
from tests.pipeline.watching.conftest import watch  # noqa: F401
from tests.support import exports, manual
from tests.support.listeners import eventually, free_port

DOCUMENTED = [words for path in manual.PAGES.values() for words in manual.prompted_commands(path)]
ATTACKER = "10.0.0.33"

pytestmark = pytest.mark.usefixtures("scratch")


def rest_of(start):
    """The other words of the first documented command that begins so."""
    first = start.split()
    return next(words[len(first) :] for words in DOCUMENTED if words[: len(first)] == first)


@pytest.fixture
def watch_until(watch):  # noqa: F811
    """Runs `watch` until it has printed what is wanted, and stops it."""

    def run(wanted, *arguments, once_started=None, **options):
        with (printed := Path("printed.txt")).open("w") as output:
            process = watch(*arguments, stdout=output, **options)
        if once_started:
            once_started()
        eventually(lambda: wanted in printed.read_text(), seconds=120)
        process.terminate()
        summary = process.communicate(timeout=120)[1]
        assert process.returncode == 0, summary

    return run


def test_watching_a_folder_of_logs(watch_until):
    [_] = rest_of("redshank watch --follow")
    watch_until(ATTACKER, "--follow", "zeek-logs")


def test_watching_a_pipe(watch):  # noqa: F811
    assert not rest_of("redshank watch -")
    with Path("printed.txt").open("w") as output:
        process = watch("-", stdout=output)
    process.communicate(Path("capture.pcap").read_bytes(), timeout=120)
    assert process.returncode == 0
    assert ATTACKER in Path("printed.txt").read_text()


def test_watching_netflow(watch_until):
    [_] = rest_of("redshank watch --listen")
    port, syn = free_port(), (6, 1, 2)
    sweep = [exports.flow(syn, src=ATTACKER, dst=f"10.0.1.{host}", packets=1, size=60) for host in range(1, 200)]

    def export():
        with socket.socket(type=socket.SOCK_DGRAM) as exporter:
            exporter.sendto(exports.ipfix(exports.template(sweep[0]), exports.data_set(*sweep)), ("127.0.0.1", port))

    stay = ("--user", "root") * (os.geteuid() == 0)  # in a container, Python may be out of any other user's reach
    watch_until(ATTACKER, "--listen", f"127.0.0.1:{port}", *stay, once_started=export)


def test_the_console_gives_its_first_link_and_answers_a_token(cli, console):
    option, folder = rest_of("redshank console")
    assert cli("analyze", "zeek-logs", option, folder).returncode == 0
    with open_store(folder) as store:
        served = console(store)
    assert httpx.get(served.link, trust_env=False).status_code == 200

    token = CliRunner().invoke(redshank, ["tokens", "create", *rest_of("redshank tokens create")]).stdout.strip()
    header, address = rest_of("curl -H")
    name, _, value = header.replace("$TOKEN", token).partition(": ")
    url = urlsplit(address)._replace(netloc=urlsplit(served.url).netloc).geturl()
    [incident] = httpx.get(url, headers={name: value}, trust_env=False).json()["incidents"]
    assert ATTACKER in incident["sources"]

    served.process.terminate()
    assert served.process.wait(timeout=120) == 0
