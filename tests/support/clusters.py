"""A broker, PostgreSQL, engines and sensors as real processes. Each sensor has a network namespace of its own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.brokers import Broker
from tests.support.namespaces import inside, run

HUB, SENSORS = "10.8.0.1", ("north", "south", "east")


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


class Postgres:
    """On a socket in its own folder."""

    def __init__(self, folder):
        if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
            pytest.skip("PostgreSQL's server is not installed")
        self._programs, self._folder = found[-1], folder
        self._as_postgres = {"user": "postgres", "cwd": folder, "stdout": subprocess.DEVNULL}
        self.url = f"postgresql://postgres@/postgres?host={folder}"
        shutil.chown(folder, "postgres")
        subprocess.run([self._programs / "initdb", "-NA", "trust", "-E", "UTF8", "data"], **self._as_postgres)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-F", "-h", "", "-k", self._folder]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as_postgres)
        until(lambda: not subprocess.run([self._programs / "pg_isready", "-qh", self._folder]).returncode)

    def kill(self):
        """Its immediate shutdown, which is a crash that leaves no process behind."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()


class Cluster:
    def __init__(self, folder, spaces, postgres, stack):
        from redshank.pipeline.cluster.broker.folder import CONFIGURATION, create

        self.folder, self.postgres, self._spaces, self._stack = folder, postgres, spaces, stack
        self._credentials = dict(
            zip(("engine", *SENSORS), create(folder / "broker", [HUB], SENSORS, 10**9), strict=True)
        )
        self.broker = stack.enter_context(Broker(folder, folder / "broker" / CONFIGURATION, HUB, 4222))

    def engine(self, share, *options):
        arguments = "--credential", self._credentials["engine"], "--store", self.postgres.url, "--share", share
        return self._start(f"engine {share[0]}", "engine", *arguments, *options)

    def sensor(self, name):
        """It reads a capture from its standard input."""
        with inside(self._spaces[name]):
            return self._start(name, "sensor", "-", "--credential", self._credentials[name])

    def link(self, name, state):
        run("ip", "-n", self._spaces[name], "link", "set", "wire", state)

    def said(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _start(self, name, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            command = [sys.executable, "-m", "redshank", *map(str, arguments)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        self._stack.callback(_end, process)
        return process


def _end(process):
    with suppress(BrokenPipeError), process:
        process.kill()


@contextmanager
def _namespaces():
    """One for each sensor. The block runs in one more, which has a wire to each."""
    spaces = {name: f"redshank-{uuid.uuid4().hex[:12]}" for name in ("hub", *SENSORS)}
    try:
        if any(subprocess.run(["ip", "netns", "add", each]).returncode for each in spaces.values()):
            pytest.skip("network namespaces are not allowed here")
        hub = ["link set lo up", f"address add {HUB}/32 dev lo"]
        for number, name in enumerate(SENSORS, 1):
            hub += [f"link add {name} type veth peer name wire netns {spaces[name]}", f"link set {name} up"]
            hub += [f"address add {HUB} peer 10.8.0.{number + 1}/32 dev {name}"]
        run("ip", "-n", spaces["hub"], "-batch", "-", text="\n".join(hub))
        for number, name in enumerate(SENSORS, 1):
            lines = f"link set lo up\naddress add 10.8.0.{number + 1}/24 dev wire\nlink set wire up"
            run("ip", "-n", spaces[name], "-batch", "-", text=lines)
        with inside(spaces["hub"]):
            yield spaces
    finally:
        for each in spaces.values():
            subprocess.run(["ip", "netns", "delete", each])


@contextmanager
def running_cluster(folder):
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("this needs root and iproute2")
    with ExitStack() as stack:
        spaces = stack.enter_context(_namespaces())
        postgres = Postgres(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        postgres.start()
        stack.callback(postgres.kill)
        yield Cluster(folder, spaces, postgres, stack)
