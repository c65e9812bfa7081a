"""A real nats-server of a test's own."""

import asyncio
import shutil
import signal
import socket
import subprocess
import time

import pytest

from redshank.pipeline.cluster.broker.access import find_access


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    """In plain text on loopback, unless it is given the `config` that `redshank broker init` wrote."""

    def __init__(self, folder, config=None, host="127.0.0.1", port=None):
        pytest.importorskip("nats")
        if not shutil.which("nats-server"):
            pytest.skip("nats-server is not installed")
        self.host, self.port, self.log = host, port or free_port(), folder / "nats.log"
        self.url = f"{host}:{self.port}"
        settings = ["-c", config] if config else ["-js", "-sd", folder / "jetstream"]
        self._command = ["nats-server", *map(str, settings), "-a", host, "-p", str(self.port)]

    def start(self):
        self.log.write_text("")
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stderr=log)
        self._wait_for("Server is ready", 1)
        return self

    def reload(self):
        done = self.log.read_text().count("Reloaded server configuration")
        self.process.send_signal(signal.SIGHUP)
        self._wait_for("Reloaded server configuration", done + 1)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, work, credential=None):
        """The result of `await work(client)`."""
        from redshank.pipeline.cluster.broker.connection import connect

        async def connected():
            client = await connect(find_access(self.url, credential))
            try:
                return await work(client)
            finally:
                await client.close()

        return asyncio.run(connected())

    def messages(self, credential=None):
        """Sets the stream up if need be, and gives all that is in it, each with a `subject` and `data`."""
        from redshank.pipeline.cluster.broker.connection import STREAM, ensure_stream

        async def read(client):
            jetstream = await ensure_stream(client)
            last = (await jetstream.stream_info(STREAM)).state.last_seq
            return [await jetstream.get_msg(STREAM, number + 1) for number in range(last)]

        return self.run(read, credential)

    def _wait_for(self, words, count):
        deadline = time.monotonic() + 20
        while self.log.read_text().count(words) < count:
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.01)

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


@pytest.fixture
def broker(tmp_path):
    """Running, with the stream set up."""
    with Broker(tmp_path) as running:
        running.messages()
        yield running


@pytest.fixture
def secure_broker(tmp_path):
    """Running with TLS and the stream. `credentials` has a file for each of "engine", "north" and "south"."""
    pytest.importorskip("cryptography")
    from redshank.pipeline.cluster.broker.folder import create

    folder, port = tmp_path / "broker", free_port()
    files = create(folder, [f"127.0.0.1:{port}"], ["north", "south"], 10**9)
    with Broker(tmp_path, folder / "nats.conf", port=port) as running:
        running.folder, running.credentials = folder, {path.stem: path for path in files}
        running.messages(running.credentials["engine"])
        yield running
