"""Fixtures: the console's `app` on `sqlite_store`, clients of it, and `console`, which starts the real command."""

import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest

PASSWORD = "correct horse battery"
URL = "http://127.0.0.1:8470"


@pytest.fixture
def quick_hashing(monkeypatch):
    from argon2 import PasswordHasher, profiles

    monkeypatch.setattr("redshank.store.accounts._hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def app(sqlite_store, quick_hashing):
    return app_on(sqlite_store)


@pytest.fixture
def stranger(app):
    """Not logged in. No client follows redirects."""
    return client_of(app)


@pytest.fixture
def analyst(app):
    """Logged in as ana, and sends the CSRF header."""
    return logged_in(app, "ana", "analyst")


@pytest.fixture
def viewer(app):
    """Logged in as vic, and sends the CSRF header."""
    return logged_in(app, "vic", "viewer")


def app_on(store, public=URL):
    from redshank.console.access.site import Origin, Site
    from redshank.console.app import create_app

    return create_app(store, Site(Origin.parse(URL), Origin.parse(public)))


def client_of(app, url=URL, **options):
    from fastapi.testclient import TestClient

    return TestClient(app, url, follow_redirects=False, **options)


def logged_in(app, name, role):
    from redshank.console.access.guards import CSRF_HEADER, csrf_token
    from redshank.store.accounts import add_user

    add_user(app.state.store, name, role, PASSWORD)
    client = client_of(app)
    assert client.post("/login", data={"name": name, "password": PASSWORD}).status_code == 303
    client.headers[CSRF_HEADER] = csrf_token(client.cookies[app.state.site.cookie])
    return client


def with_token(app, role):
    from redshank.store.credentials import create_token

    token = create_token(app.state.store, role, role, timedelta(days=1))
    return client_of(app, headers={"Authorization": f"Bearer {token}"})


@dataclass
class Console:
    process: subprocess.Popen
    url: str
    link: str | None  # creates the first account, if the store had none
    log: Path


@pytest.fixture
def console(tmp_path):
    """`console(store, *options)` runs `redshank console` on a free port. Fields: name, password and, once, again."""
    from redshank.store.accounts import list_users

    started = []

    def start(store, *options):
        is_first, log = not list_users(store), tmp_path / f"console-{len(started)}.log"
        command = [sys.executable, "-m", "redshank", "console", "--store", store.name, "--port", "0", *options]
        with log.open("w") as errors:
            started.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True))
        address = re.search(r"https?://\S+", process.stdout.readline())
        assert address, log.read_text()
        return Console(process, address[0], process.stdout.readline().strip() if is_first else None, log)

    yield start
    for process in started:
        process.kill()
        process.communicate()
