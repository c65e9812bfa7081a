"""Servers on loopback that keep what they are sent."""

import email
import email.policy
import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


def eventually(probe, seconds=60):
    """The first true value that it gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server(port=None):
    """Gives an Apprise URL, and the list of mails."""
    inbox, port = Inbox(), port or free_port()
    controller = Controller(inbox, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    try:
        yield mail_url(port), inbox
    finally:
        controller.stop()


def mail_url(port):
    return f"mailto://127.0.0.1:{port}?from=ids@example.com&to=team@example.com"


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.is_awake.wait()
        status = self.server.status
        if status == 200:
            self.server.posts.append(body)
        self.send_error(status, explain=self.path) if status != 200 else (self.send_response(200), self.end_headers())

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    """It has a `url` for Apprise and its `posts`. Set its `status`, or clear `is_awake` to make it hang."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.posts, server.status, server.is_awake = [], 200, threading.Event()
        server.url = f"json://127.0.0.1:{server.server_port}/hook"
        server.is_awake.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_awake.set()
            server.shutdown()
